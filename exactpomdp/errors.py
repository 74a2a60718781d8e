"""The one exception family. Every message is written for the user and names the cause."""

from types import UnionType


class ExactPOMDPError(Exception):
    """The base of every error that this library raises on purpose."""


class InputError(ExactPOMDPError, ValueError):
    """A number, model, belief, option or file that cannot be used. `kind` is a short label for the cause."""

    kind = "syntax"


class FormatError(InputError):
    """A file that cannot be read."""

    def __init__(self, message: str, source: str = "", line: int | None = None, kind: str = "syntax") -> None:
        place = ", ".join(filter(None, [source, f"line {line}" if line else ""]))
        super().__init__(f"{place}: {message}" if place else message)
        self.source = source
        self.line = line
        self.kind = kind


class RowSumError(InputError):
    """A row of probabilities that does not sum to 1."""

    kind = "row-sum"


class UnknownNameError(InputError):
    """A state, action, observation or node that does not exist."""

    kind = "unknown-name"


class TooLargeError(InputError):
    """Input past a stated limit on its size."""

    kind = "limit"


class ImpossibleObservationError(InputError):
    """A belief was updated on an observation of probability zero."""


class NotOfferedError(InputError):
    """An action was taken in a state that does not offer it."""


class LimitError(ExactPOMDPError):
    """The work asked for passes a stated limit."""


class TimeLimitError(LimitError):
    """The time allowed has run out."""


class UnprovedError(LimitError):
    """What a search in floats proposed does not prove a bound."""


class NotExactError(ExactPOMDPError):
    """An exact value was asked of a result that holds only bounds."""


class UndecidableError(ExactPOMDPError):
    """The answer depends on comparing expressions in a model's symbolic parameters."""


class MissingExtraError(ExactPOMDPError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(f'{purpose} needs the "{extra}" extra: run pip install ".[{extra}]" in a clone')


def expect(value: object, kind: type | UnionType, what: str) -> None:
    """Refuse an argument of the wrong kind by name, before it fails somewhere deep."""
    if not isinstance(value, kind):
        raise InputError(f"expected {what}, but got a value of type {type(value).__name__}")
