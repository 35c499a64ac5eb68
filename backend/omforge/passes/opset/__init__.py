"""Bring a model to an opset that atc reads, and expand the operators that it lacks."""
