"""Any graph as boxes and lines."""
