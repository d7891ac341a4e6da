"""Exports a run for distribution: as an inference-only run, or as ONNX graphs."""
