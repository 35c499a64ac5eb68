"""Bring a model into the forms that atc parses and that the chips run well, and say what is left."""
