"""Texts with class labels."""
