"""The command line: parsing and printing only. Commands import what they need when they run."""

from agent.cli.app import main

__all__ = ["main"]
