"""Builds each task's model, data and training logic from a recipe."""
