"""Text that bypasses the model, and the placeholder tokens that represent it."""
