"""Everything that the window knows and decides, with no Qt in it. The widgets only mirror this."""
