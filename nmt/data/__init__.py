"""Reading, filtering, splitting and batching of training data.

`readers` parses file formats; `parallel`, `captions` and `labels` build each task's corpus.
"""
