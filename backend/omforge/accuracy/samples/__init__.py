"""The inputs that a forecast runs on, and those that travel in a bundle."""
