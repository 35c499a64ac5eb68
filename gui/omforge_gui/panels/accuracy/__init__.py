"""The accuracy forecast."""
