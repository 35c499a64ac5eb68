"""What the rules of several stages share."""
