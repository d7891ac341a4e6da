"""Encoders, attention and decoders.

Shapes: B batch, S source length, T target length, K beams, V vocabulary, N tokens of a packed
batch, R rows of one time step (the unfinished sentences, or their beams), D any feature size.
"""
