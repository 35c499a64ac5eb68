"""Predict what a chip will do with a model."""
