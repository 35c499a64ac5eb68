"""The kinds of value that an option can hold: how each is read, checked and printed."""
