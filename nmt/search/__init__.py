"""Beam search and sampling under constraints. `nmt.models` has the shape legend."""
