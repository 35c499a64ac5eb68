"""Rules that make the graph smaller and keep its results."""
