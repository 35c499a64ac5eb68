"""The child process that holds the graphs and does the window's work."""
