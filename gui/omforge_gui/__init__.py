"""The omforge window."""
