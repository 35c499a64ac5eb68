"""Predicts the accuracy of a model on the chip, and mends it."""
