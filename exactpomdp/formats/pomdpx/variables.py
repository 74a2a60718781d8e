"""The variables that a file declares, and the flat states, actions and observations that they make.

A flat index is mixed-radix in the order of declaration, the last variable fastest. Fully observed variables come
first, in states and in observations alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import product
from math import prod

from exactpomdp.clock import timely
from exactpomdp.errors import InputError, TooLargeError
from exactpomdp.formats.pomdpx.elements import ElementError, attribute, check_content, only_child, words
from exactpomdp.formats.pomdpx.work import Work
from exactpomdp.formats.xml import Element
from exactpomdp.model.names import MAX_NAMES, Names, listing
from exactpomdp.model.specification import check_rows
from exactpomdp.rational import clip

_VALUE_TAGS = ("ValueEnum", "NumValues")
_SEPARATORS = ("_", "-", ".")


class Role(Enum):
    ACTION = "an action variable"
    PREVIOUS = "a state variable's vnamePrev"
    CURRENT = "a state variable's vnameCurr"
    OBSERVATION = "an observation variable"
    REWARD = "a reward variable"


@dataclass(eq=False)
class Variable:
    """A <StateVar> declares two: one for the state before a step, and one for the state after it."""

    name: str
    role: Role
    values: Names
    is_observed: bool = False
    previous: "Variable | None" = None
    stride: int = 0  # what each step of its value adds to the flat index
    slot: int = 0  # its place in the values of (action, previous state, current state, observation)

    def index(self, value: str, element: Element) -> int:
        if value not in self.values.positions:
            message = f"{self.name} has no value {clip(value)}: its values are {listing(self.values)}"
            raise ElementError(element, message, "unknown-name")
        return self.values.positions[value]


def joint_size(variables: Sequence[Variable]) -> int:
    return prod(len(variable.values) for variable in variables)


def joint_values(variables: Sequence[Variable]) -> list[tuple[int, ...]]:
    """The variables' values at each flat index."""
    return list(product(*[range(len(variable.values)) for variable in variables]))


def joint_names(variables: Sequence[Variable], kind: str) -> Names:
    """The values' names, joined by the first separator that keeps them distinct. If none does, the indices."""
    if not variables:
        return Names(["none"], kind)
    for separator in _SEPARATORS:
        names = [separator.join(parts) for parts in timely(product(*[variable.values for variable in variables]))]
        if len(set(names)) == len(names):
            return Names(names, kind)
    return Names(joint_size(variables), kind)


class Variables:
    def __init__(self, section: Element, work: Work) -> None:
        check_content(section, ["StateVar", "ObsVar", "ActionVar", "RewardVar"])
        self._work = work
        self._by_name: dict[str, Variable] = {}
        for element in section.children:
            self._declare(element)
        for tag in ("StateVar", "ActionVar", "RewardVar"):
            if not section.all(tag):
                raise ElementError(section, f"<Variable> needs at least one <{tag}>")

        self.actions = self.having(Role.ACTION)
        self.previous = self.having(Role.PREVIOUS)
        self.current = self.having(Role.CURRENT)
        self.observations = self.having(Role.OBSERVATION)
        self.observed = [variable for variable in self.current if variable.is_observed]
        try:
            self._check_sizes()
        except TooLargeError as error:
            raise ElementError(section, str(error), error.kind) from None
        self._lay_out()

    def having(self, role: Role) -> list[Variable]:
        """In the order of the flat index."""
        found = [variable for variable in self._by_name.values() if variable.role is role]
        return sorted(found, key=lambda variable: not variable.is_observed)

    def find(self, name: str, element: Element) -> Variable:
        if name not in self._by_name:
            message = f"unknown variable {clip(name)}: the variables are {listing(list(self._by_name))}"
            raise ElementError(element, message, "unknown-name")
        return self._by_name[name]

    def _declare(self, element: Element) -> None:
        if element.tag == "StateVar":
            check_content(element, _VALUE_TAGS, ["vnamePrev", "vnameCurr", "fullyObs"])
            values, is_observed = self._values(element, "s"), _is_observed(element)
            previous = Variable(attribute(element, "vnamePrev"), Role.PREVIOUS, values, is_observed)
            current = Variable(attribute(element, "vnameCurr"), Role.CURRENT, values, is_observed, previous)
            declared = [previous, current]
        elif element.tag == "RewardVar":
            check_content(element, (), ["vname"])
            declared = [Variable(attribute(element, "vname"), Role.REWARD, Names(1))]
        else:
            check_content(element, _VALUE_TAGS, ["vname"])
            role, prefix = (Role.ACTION, "a") if element.tag == "ActionVar" else (Role.OBSERVATION, "o")
            declared = [Variable(attribute(element, "vname"), role, self._values(element, prefix))]

        for variable in declared:
            if variable.name == "null":
                raise ElementError(element, "null stands for no parent, and cannot name a variable")
            if variable.name in self._by_name:
                raise ElementError(element, f"the variable name {clip(variable.name)} is used twice")
            self._by_name[variable.name] = variable

    def _values(self, declaration: Element, prefix: str) -> Names:
        element = only_child(declaration, *_VALUE_TAGS)
        given = words(element)
        if element.tag == "NumValues":
            count = " ".join(given)
            if not (count.isascii() and count.isdecimal()):
                raise ElementError(element, f"<NumValues> needs a whole number, not {clip(count)}")
            if len(count) > 9 or int(count) > MAX_NAMES:
                raise ElementError(element, f"{clip(count)} values are past the limit of {MAX_NAMES:,}", "limit")
            given = [f"{prefix}{i}" for i in range(int(count))]
        elif "*" in given or "-" in given:
            raise ElementError(element, "* and - are wildcards, and cannot name a value")
        self._work.spend(10 * len(given))  # a name is kept, so it costs more than a step
        try:
            return Names(given, "value")
        except InputError as error:
            raise ElementError(element, str(error), error.kind) from None

    def _check_sizes(self) -> None:
        groups = {"states": self.current, "actions": self.actions, "observations": self.observed + self.observations}
        for kind, group in groups.items():
            size = joint_size(group)
            if size > MAX_NAMES:
                shown = f"{size:,}" if size < 10**18 else "over 10^18"
                raise TooLargeError(f"the variables make {shown} {kind}, which is past the limit of {MAX_NAMES:,}")
            self._work.spend(size * len(group))
        check_rows(joint_size(self.current), joint_size(self.actions))

    def _lay_out(self) -> None:
        for slot, variable in enumerate(self.actions + self.previous + self.current + self.observations):
            variable.slot = slot
        for group in (self.previous, self.current, self.observations):
            stride = 1
            for variable in reversed(group):
                variable.stride = stride
                stride *= len(variable.values)


def _is_observed(element: Element) -> bool:
    given = element.attributes.get("fullyObs", "false")
    if given != "true" and given.strip().lower() not in ("false", "0"):
        message = f'fullyObs must be exactly "true" or "false", not {clip(given)}, which SARSOP would take as false'
        raise ElementError(element, message)
    return given == "true"
