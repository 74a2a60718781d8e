"""The `exactpomdp` command: arguments in, text or JSON out."""

from exactpomdp.cli.main import main, run

__all__ = ["main", "run"]
