"""The translation task: from source text to target text."""
