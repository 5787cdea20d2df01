"""The `vqad` command. It only calls the library, and imports that only when a command runs."""

from vqad.cli.commands import main

__all__ = ["main"]
