"""The captioning task: from an image to text."""
