"""Writes POMDPX files that SARSOP reads as the same model, with the states in the same order.

A model with nothing seen gets one hidden variable. Otherwise a fully observed variable x comes before a hidden one y,
and each distribution over states is split as P(x) P(y | x).
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby, product
from typing import NamedTuple
from xml.sax.saxutils import escape

from exactpomdp.clock import timely
from exactpomdp.errors import InputError
from exactpomdp.formats.pomdp_writer import Spelling, expressible, plain_rewards, starts_with_a_sight
from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ONE, Row, pretty, terminating, text
from exactpomdp.rational.symbols import mass

# SARSOP refuses a start belief that misses 1 by more than this, and drops start probabilities that are no larger.
_SARSOP_TOLERANCE = Fraction(1, 10**6)
_UNWRITABLE_NAME = re.compile(r"-|.*[\s\ufffd].*", re.DOTALL)


class _Variable(NamedTuple):
    name: str
    values: Sequence[str]  # escaped for XML


class _Split(NamedTuple):
    """A distribution over states, as P(x) and P(y | x) for each x that is possible."""

    observed: Row
    hidden: dict[int, Row]

    @property
    def is_dependent(self) -> bool:
        first, *others = self.hidden.values()
        return any(other != first for other in others)


def pomdpx_text(model: POMDP | MDP, spelling: Spelling) -> str:
    model = expressible(model, "POMDPX", spelling)
    total = mass(model.start_row)
    if abs(total - 1) > _SARSOP_TOLERANCE:
        raise InputError(
            f"the start belief as written sums to {pretty(total)}, which SARSOP refuses in POMDPX: "
            "leave out --as-written (as_written= in Python)"
        )
    if any(p <= _SARSOP_TOLERANCE for _, p in model.start_row):
        spelling.note("SARSOP takes start probabilities of 1e-6 or less as 0, and this model has some")
    return "\n".join(_Writer(model, spelling).lines()) + "\n"


def _observed_values(model: POMDP | MDP) -> list[str]:
    """The names of x, or none if the model is written with a hidden variable alone."""
    if isinstance(model, MDP):
        return list(model.states)
    seen = model.specification.seen
    if seen is None:
        return []
    runs = [(name, len(list(run))) for name, run in groupby(seen)]
    names = [name for name, _ in runs]
    if len(set(names)) == len(names) and len({length for _, length in runs}) == 1:
        return names if len(names) > 1 else []
    if starts_with_a_sight(model):
        raise InputError(
            "POMDPX can say what is seen before the first step only if the states that look alike are listed together, "
            "in groups of one size: order the states so, or give a start belief on states that look alike"
        )
    return []


def _suffixes(names: Sequence[str], prefixes: Sequence[str]) -> list[str] | None:
    """The names which, joined to each prefix in turn as the reader joins them, give `names`."""
    suffixes = [name.removeprefix(prefixes[0] + "_") for name in names[: len(names) // len(prefixes)]]
    joined = [f"{prefix}_{suffix}" for prefix, suffix in product(prefixes, suffixes)]
    return suffixes if joined == list(names) else None


def _is_writable(name: str) -> bool:
    is_plain = name.isprintable() and unicodedata.is_normalized("NFC", name)
    return is_plain and name not in ("", "*") and not _UNWRITABLE_NAME.fullmatch(name)


class _Writer:
    def __init__(self, model: POMDP | MDP, spelling: Spelling) -> None:
        self.model = model
        self.spelling = spelling
        self.lost_names: dict[str, list[str]] = {}
        self.action = self.variable("action", model.actions, "action")

        seen = _observed_values(model)
        self.hidden_count = len(model.states) // max(len(seen), 1)
        self.observed: _Variable | None = None
        self.hidden: _Variable | None = None
        if not seen:
            self.hidden = self.variable("state", model.states, "state")
        elif self.hidden_count == 1 and _suffixes(model.states, seen) is None:
            self.observed = self.variable("state", model.states, "state")
        else:
            self.observed = self.variable("seen", seen, "state")
            self.hidden = self.variable("hidden", _suffixes(model.states, seen), "state", self.hidden_count)
        self.state_variables = [variable for variable in (self.observed, self.hidden) if variable is not None]
        self.state_words = list(map(" ".join, product(*[variable.values for variable in self.state_variables])))
        self.observation = self.observation_variable(model, seen) if isinstance(model, POMDP) else None

    def variable(self, name: str, values: Sequence[str] | None, kind: str, count: int = 0) -> _Variable:
        """Without `values` that the format can hold, they are numbered."""
        if values is not None and all(map(_is_writable, values)):
            return _Variable(name, list(map(escape, values)))
        self.lost_names[f"{kind}s"] = list(getattr(self.model, f"{kind}s"))
        self.spelling.note(f"the format cannot hold the names of the {kind}s, so they are numbered, in the same order")
        return _Variable(name, [f"{kind[0]}{i}" for i in range(count or len(values or ()))])

    def observation_variable(self, model: POMDP, seen: list[str]) -> _Variable | None:
        """Observations that are pairs (x', o) are written as o, since every reader adds x'."""
        if not seen:
            return self.variable("observation", model.observations, "observation")
        count, remainder = divmod(len(model.observations), len(seen))
        are_pairs = remainder == 0 and all(
            o // count == s // self.hidden_count
            for rows in model.observation_rows
            for s, row in enumerate(timely(rows))
            for o, _ in row
        )
        if not are_pairs:
            self.spelling.note("a reader of this file pairs each observation with what is seen of the state")
            return self.variable("observation", model.observations, "observation")
        if list(model.observations) == seen:
            return None
        return self.variable("observation", _suffixes(model.observations, seen), "observation", count)

    # The sections

    def lines(self) -> Iterator[str]:
        yield '<?xml version="1.0" encoding="UTF-8"?>'  # SARSOP knows the format by these first bytes
        yield '<pomdpx version="1.0" id="exactpomdp">'
        names = f" Original names: {json.dumps(self.lost_names)}" if self.lost_names else ""
        yield f"<Description>Written by exactpomdp.{escape(names)}</Description>"
        yield self.number("Discount", self.model.discount)
        yield from _within("Variable", self.declarations())
        yield from _within("InitialStateBelief", self.state_factors("_0", [], [("", self.model.start_row)]))
        moves = list(self.by_action_and_state(self.model.transition_rows))
        yield from _within("StateTransitionFunction", self.state_factors("_1", self.parents("_0"), moves))
        if isinstance(self.model, POMDP) and self.observation is not None:
            yield from _within("ObsFunction", self.sensor(self.model, self.observation))
        yield from _within("RewardFunction", self.rewards())
        yield "</pomdpx>"

    def declarations(self) -> Iterator[str]:
        for variable in self.state_variables:
            names = f'vnamePrev="{variable.name}_0" vnameCurr="{variable.name}_1"'
            is_observed = "true" if variable is self.observed else "false"
            yield f'<StateVar {names} fullyObs="{is_observed}">{_enumeration(variable)}</StateVar>'
        if self.observation is not None:
            yield f'<ObsVar vname="observation">{_enumeration(self.observation)}</ObsVar>'
        yield f'<ActionVar vname="action">{_enumeration(self.action)}</ActionVar>'
        yield '<RewardVar vname="reward"/>'

    def state_factors(self, step: str, parents: list[str], rows: list[tuple[str, Row]]) -> Iterator[str]:
        """The factors of distributions over states. Each row comes after the values of its parents."""
        if self.observed is None or self.hidden is None:
            (variable,) = self.state_variables
            yield from _factor("CondProb", variable.name + step, parents, self.entries(rows, variable))
            return
        splits = [(given, self.split(row)) for given, row in timely(rows)]
        observed_rows = [(given, split.observed) for given, split in splits]
        yield from _factor("CondProb", self.observed.name + step, parents, self.entries(observed_rows, self.observed))
        if any(split.is_dependent for _, split in splits):
            parents = [*parents, self.observed.name + step]
            entries = self.dependent_entries(splits, self.observed, self.hidden)
        else:
            hidden_rows = [(given, next(iter(split.hidden.values()))) for given, split in splits]
            entries = self.entries(hidden_rows, self.hidden)
        yield from _factor("CondProb", self.hidden.name + step, parents, entries)

    def split(self, row: Row) -> _Split:
        observed, hidden = [], {}
        for x, group in groupby(row, key=lambda cell: cell[0] // self.hidden_count):
            cells = list(group)
            share = min(mass(cells), ONE)  # a row as written may sum to a little more
            observed.append((x, share))
            hidden[x] = tuple([(s % self.hidden_count, p / share) for s, p in cells])
        return _Split(tuple(observed), hidden)

    def dependent_entries(self, splits: list[tuple[str, _Split]], x: _Variable, y: _Variable) -> Iterator[str]:
        """SARSOP wants a row for impossible values of x too, so the first possible one's row is given to all."""
        for given, split in timely(splits):
            (_, usual), *others = split.hidden.items()
            if not given:  # in a start belief, SARSOP adds a later entry to an earlier one
                yield from self.entries([(name, split.hidden.get(i, usual)) for i, name in enumerate(x.values)], y)
                continue
            yield from self.entries([(f"{given} *", usual)], y)
            for value, row in others:
                erased = {column: Fraction(0) for column, _ in usual}
                replacing = tuple(sorted((erased | dict(row)).items()))
                yield from self.entries([(f"{given} {x.values[value]}", replacing)], y)

    def sensor(self, model: POMDP, observation: _Variable) -> Iterator[str]:
        count = len(observation.values)
        rows = self.by_action_and_state(model.observation_rows)
        own_rows = ((given, tuple([(o % count, p) for o, p in row])) for given, row in rows)
        return _factor("CondProb", observation.name, self.parents("_1"), self.entries(own_rows, observation))

    def rewards(self) -> Iterator[str]:
        entries: list[str] = []
        for action, rewards in zip(self.action.values, plain_rewards(self.model)):
            for state, reward in zip(timely(self.state_words), rewards):
                if reward or not entries:  # SARSOP needs at least one
                    entries.append(_entry(f"{action} {state}", self.number("ValueTable", reward)))
        return _factor("Func", "reward", self.parents("_0"), entries)

    # Their pieces

    def parents(self, step: str) -> list[str]:
        return ["action", *[variable.name + step for variable in self.state_variables]]

    def by_action_and_state(self, table: Sequence[Sequence[Row]]) -> Iterator[tuple[str, Row]]:
        for action, rows in zip(self.action.values, table):
            for state, row in zip(self.state_words, rows):
                yield f"{action} {state}", row

    def entries(self, rows: Iterable[tuple[str, Row]], variable: _Variable) -> Iterator[str]:
        for given, row in timely(rows):
            for value, p in row:
                yield _entry(f"{given} {variable.values[value]}".lstrip(), self.number("ProbTable", p))

    def number(self, tag: str, value: Fraction) -> str:
        """SARSOP would silently read 1/3 as 1, so an exact file keeps its fractions in an attribute."""
        needs_fraction = not self.spelling.decimals and terminating(value) is None
        exact = f' exact="{text(value)}"' if needs_fraction else ""
        return f"<{tag}{exact}>{self.spelling.decimal(value)}</{tag}>"


def _enumeration(variable: _Variable) -> str:
    return f"<ValueEnum>{' '.join(variable.values)}</ValueEnum>"


def _entry(instance: str, table: str) -> str:
    return f"<Entry><Instance>{instance}</Instance>{table}</Entry>"


def _within(tag: str, lines: Iterable[str], attributes: str = "") -> Iterator[str]:
    yield f"<{tag}{attributes}>"
    for line in lines:
        yield " " + line
    yield f"</{tag}>"


def _factor(tag: str, name: str, parents: list[str], entries: Iterable[str]) -> Iterator[str]:
    head = [f"<Var>{name}</Var>", f"<Parent>{' '.join(parents) or 'null'}</Parent>"]
    return _within(tag, [*head, *_within("Parameter", entries, ' type="TBL"')])
