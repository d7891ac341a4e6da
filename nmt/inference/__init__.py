"""Inference with trained runs, shared by the command line, the server and the Python API."""
