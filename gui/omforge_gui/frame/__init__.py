"""The parts that the window is laid out from."""
