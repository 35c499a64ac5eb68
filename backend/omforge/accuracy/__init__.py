"""Check by running that the prepared model computes what the source does."""
