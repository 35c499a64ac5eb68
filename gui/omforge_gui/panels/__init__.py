"""The panes around the graph."""
