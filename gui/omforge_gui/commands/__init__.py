"""What the user can ask of the window: the table of commands, its menus, and the code behind them."""
