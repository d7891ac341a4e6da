"""The classification task: from a text to one of several labels."""
