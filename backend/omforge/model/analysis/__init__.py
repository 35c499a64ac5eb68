"""What can be proved about each tensor: its type, shape, contents and range of values."""
