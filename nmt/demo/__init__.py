"""A synthetic English-German corpus, for trying nmt without a download."""

from nmt.demo.corpus import generate_pairs, write_corpus

__all__ = ["generate_pairs", "write_corpus"]
