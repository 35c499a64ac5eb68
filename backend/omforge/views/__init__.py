"""Plain data for the window and the shell to show."""
