"""SubRip (SRT) and WebVTT."""
