"""Parallel corpora, for translation."""
