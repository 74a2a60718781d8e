"""Checks. `kernel.py` stands alone, and `verdict` and `convexity` use no solver.

`envelope` and `tiger` first derive a result with the solvers, and then check it.
"""

from exactpomdp.checker.convexity import Convexity, check_pieces, check_values
from exactpomdp.checker.envelope import check_envelope
from exactpomdp.checker.tiger import check_tiger
from exactpomdp.checker.verdict import CheckResult, check

__all__ = ["CheckResult", "Convexity", "check", "check_envelope", "check_pieces", "check_tiger", "check_values"]
