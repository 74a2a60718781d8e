"""The options that every statistical test takes, read once."""

from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.model.objective import read_count
from exactpomdp.rational import brief, guessed
from exactpomdp.testing.statistical.stopping import Rule, make_rule

_RATES = ("false_alarm", "false_pass", "miss_rate", "faulty_miss_rate")


@dataclass(frozen=True)
class Options:
    budget: int
    seed: int = 0
    max_runs: int | None = None
    false_alarm: Fraction = Fraction(1, 10**6)
    false_pass: Fraction = Fraction(1, 10**6)
    miss_rate: Fraction = Fraction(1, 10)
    faulty_miss_rate: Fraction = Fraction(1, 2)
    time_limit: float | None = 60  # for the exact answers, not for the runs

    def rule(self, case_count: int) -> Rule:
        """Any case can raise a false alarm, so they share that rate. A false pass needs the faulty case to pass."""
        return make_rule(self.miss_rate, self.faulty_miss_rate, self.false_alarm / case_count, self.false_pass)


def _read_rate(value: Any, name: str) -> Fraction:
    try:
        rate = Fraction(guessed(value))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if not 0 < rate < 1:
        raise InputError(f"{name} must be more than 0 and less than 1, not {brief(rate)}")
    return rate


def read_options(**given: Any) -> Options:
    if unknown := sorted(given.keys() - {field.name for field in fields(Options)}):
        raise InputError(f"unknown option {unknown[0]}")
    for name in _RATES:
        if name in given:
            given[name] = _read_rate(given[name], name)
    given["budget"] = read_count(given["budget"], "the budget")
    if given["budget"] == 0:
        raise InputError("the budget must be at least 1")
    if "seed" in given:
        given["seed"] = read_count(given["seed"], "the seed")
    if given.get("max_runs") is not None:
        given["max_runs"] = read_count(given["max_runs"], "max_runs")
    options = Options(**given)
    if options.miss_rate >= options.faulty_miss_rate:
        raise InputError(
            f"miss_rate ({brief(options.miss_rate)}) must be less than "
            f"faulty_miss_rate ({brief(options.faulty_miss_rate)})"
        )
    return options
