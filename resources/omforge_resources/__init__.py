"""Tables, icons and templates that ship with omforge."""
