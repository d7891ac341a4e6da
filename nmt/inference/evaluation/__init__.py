"""Evaluation of a run on its own test sets: base.py, and one module per task."""
