"""Stands for the package `agent.cli`, whose modules went to several folders."""

from support_extras.commands import main, parser

__all__ = ["main", "parser"]

# A package under its old name, so that `from agent.cli import terminal` asks paths.py.
__name__ = "agent.cli"
__path__: list[str] = []
