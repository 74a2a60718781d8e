"""A count of the work that a file asks for. Wildcards and templates let a short file ask for any amount."""

from exactpomdp.clock import checkpoint
from exactpomdp.errors import TooLargeError

MAX_STEPS = 50_000_000


class Work:
    def __init__(self) -> None:
        self._steps = 0

    def spend(self, steps: int) -> None:
        """Call it before the steps are taken."""
        checkpoint()
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise TooLargeError(f"flattening the model takes more than the limit of {MAX_STEPS:,} steps")
