"""Commands: parse, call, print."""

from pentad.cli.app import main

__all__ = ["main"]
