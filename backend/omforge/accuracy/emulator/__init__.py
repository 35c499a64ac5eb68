"""The part of the forecast that runs in the child. It imports NumPy and nothing heavier."""
