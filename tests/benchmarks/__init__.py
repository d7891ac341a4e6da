"""Benchmarks of nmt against Eole and Marian. See `python -m tests.benchmarks --help`."""
