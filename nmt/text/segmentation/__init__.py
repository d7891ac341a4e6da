"""Splitting a line into the segments that a model translates."""
