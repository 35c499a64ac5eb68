"""Rules that span several options, the chip or the model."""
