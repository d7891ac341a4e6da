"""A run: the directory that training writes, and that inference and scoring read."""
