"""The `omforge` command. Whatever loads a model is imported by the command that needs it."""

from omforge.cli.app import main

__all__ = ["main"]
