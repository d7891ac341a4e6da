"""Readers of corpus file formats. `formats.py` registers them, and says how to add one."""
