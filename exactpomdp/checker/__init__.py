"""Checks. `kernel.py` stands alone; the rest gives it a Python face and builds on it."""

from exactpomdp.checker.convexity import Convexity, check_envelope, check_pieces, check_values
from exactpomdp.checker.tiger import check_tiger
from exactpomdp.checker.verdict import Verdict, check

__all__ = ["Convexity", "Verdict", "check", "check_envelope", "check_pieces", "check_tiger", "check_values"]
