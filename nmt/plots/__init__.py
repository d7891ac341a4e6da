"""Plots of training metrics and attention weights. No module here runs a model."""
