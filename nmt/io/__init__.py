"""File input and output that every other package shares."""
