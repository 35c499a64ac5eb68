"""AIPP, the chip's own image preprocessing: its file, its rules and its arithmetic."""
