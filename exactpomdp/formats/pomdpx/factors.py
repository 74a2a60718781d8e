"""The factors of a section: which variables each may be for and depend on, and its rows, checked."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from operator import itemgetter

from exactpomdp.formats.pomdpx.diagrams import Diagram
from exactpomdp.formats.pomdpx.elements import ElementError, check_content, only_child, words
from exactpomdp.formats.pomdpx.tables import Table
from exactpomdp.formats.pomdpx.variables import Role, Variable, Variables
from exactpomdp.formats.pomdpx.work import Work
from exactpomdp.formats.xml import Element
from exactpomdp.model.specification import check_entries
from exactpomdp.model.tables import WrittenRow
from exactpomdp.model.validation import ROW_TOLERANCE
from exactpomdp.rational import Row, clip, pretty
from exactpomdp.rational.symbols import mass, worth

# For each section: the role of its factors' own variables, and the roles that their parents may have.
SECTIONS = {
    "InitialStateBelief": (Role.PREVIOUS, [Role.PREVIOUS]),
    "StateTransitionFunction": (Role.CURRENT, [Role.ACTION, Role.PREVIOUS, Role.CURRENT]),
    "ObsFunction": (Role.OBSERVATION, [Role.ACTION, Role.CURRENT]),
    "RewardFunction": (Role.REWARD, [Role.ACTION, Role.PREVIOUS, Role.CURRENT, Role.OBSERVATION]),
}
_REMEMBERED_ROWS = 1 << 14

Values = tuple[int, ...]  # by the variables' slots, as far as they are known


@dataclass(eq=False)
class Part:
    """One row of a factor. Its columns are its variables' shares of the flat index, so those of parts add."""

    cells: Row

    @cached_property
    def single_cells(self) -> "list[Part]":
        return [Part((cell,)) for cell in self.cells]


class Factor:
    """A <CondProb>, or a <Func>, whose rows hold its reward in column 0 unless that is 0."""

    def __init__(self, element: Element, own: list[Variable], parents: list[Variable], work: Work) -> None:
        self.element = element
        self.own = own
        self.parents = parents
        self._is_reward = element.tag == "Func"
        self._source = _read_parameter(element, parents, [] if self._is_reward else own, work)
        self._parents_in = _picker([parent.slot for parent in parents])
        self._part_given = lru_cache(_REMEMBERED_ROWS)(self._find_part)
        self._by_identity: dict[int, Part] = {}  # the source keeps its rows alive
        self._by_content: dict[WrittenRow, Part] = {}
        self._cells_kept = 0

    def depends_on(self, role: Role) -> bool:
        return any(parent.role is role for parent in self.parents)

    def part(self, values: Values) -> Part:
        """Equal rows are the same object."""
        return self._part_given(self._parents_in(values))

    def _find_part(self, parents: Values) -> Part:
        written = self._source.row(parents)
        part = self._by_identity.get(id(written))
        if part is None:
            self._cells_kept += len(written)
            check_entries(self._cells_kept)
            part = self._by_content.get(written)
            if part is None:
                part = self._by_content[written] = Part(tuple([(i, worth(p)) for i, p in written]))
                if not self._is_reward:
                    self._check_sum(written, mass(part.cells), parents)
            self._by_identity[id(written)] = part
        return part

    def _check_sum(self, written: WrittenRow, total: Fraction, parents: Values) -> None:
        if total == 1:
            return
        may_be_rounded = any(isinstance(p, Decimal) and p != 1 for _, p in written)
        if may_be_rounded and abs(total - 1) <= ROW_TOLERANCE:
            return
        row = "the distribution of " + " ".join(variable.name for variable in self.own)
        if parents:
            pairs = [f"{parent.name}={parent.values[value]}" for parent, value in zip(self.parents, parents)]
            row += " given " + ", ".join(pairs)
        hint = "" if written else "; no entry was given for it"
        raise ElementError(self.element, f"{row} sums to {pretty(total)}, not 1{hint}", "row-sum")


def _picker(slots: list[int]) -> Callable[[Values], Values]:
    if len(slots) > 1:
        return itemgetter(*slots)
    return lambda values: tuple([values[slot] for slot in slots])  # itemgetter would give no tuple


def _read_parameter(element: Element, parents: list[Variable], children: list[Variable], work: Work) -> Table | Diagram:
    parameter = only_child(element, "Parameter")
    kind = parameter.attributes.get("type", "TBL").strip()
    if kind not in ("TBL", "DD"):
        raise ElementError(parameter, f"the type of a <Parameter> must be TBL or DD, not {clip(kind)}")
    return (Table if kind == "TBL" else Diagram)(parameter, parents, children, work)


def read_factors(section: Element, variables: Variables, work: Work) -> list[Factor]:
    """The factors, which between them are for each of the section's variables exactly once."""
    role, parent_roles = SECTIONS[section.tag]
    tag = "Func" if role is Role.REWARD else "CondProb"
    check_content(section, [tag])
    factors = []
    lines: dict[Variable, int] = {}
    for element in section.children:
        check_content(element, ["Var", "Parent", "Parameter"])
        own = _own_variables(only_child(element, "Var"), role, variables)
        for variable in own:
            if variable in lines:
                raise ElementError(element, f"{variable.name} was already given on line {lines[variable]}")
            lines[variable] = element.line
        parents = _parents(only_child(element, "Parent"), own, parent_roles, variables)
        factors.append(Factor(element, own, parents, work))
    for variable in variables.having(role):
        if variable not in lines:
            raise ElementError(section, f"<{section.tag}> has no <{tag}> for {variable.name}")
    return factors


def _listed(element: Element, roles: list[Role], variables: Variables) -> list[Variable]:
    listed = [variables.find(name, element) for name in words(element)]
    if len(set(listed)) < len(listed):
        raise ElementError(element, f"<{element.tag}> names a variable twice")
    for variable in listed:
        if variable.role not in roles:
            allowed = " or ".join(role.value for role in roles)
            raise ElementError(
                element, f"{variable.name} is {variable.role.value}, but this <{element.tag}> takes {allowed}"
            )
    return listed


def _own_variables(element: Element, role: Role, variables: Variables) -> list[Variable]:
    own = _listed(element, [role], variables)
    if not own:
        raise ElementError(element, "<Var> names no variable")
    if role is Role.REWARD and len(own) > 1:
        raise ElementError(element, "a <Func> is for one reward variable")
    return own


def _parents(element: Element, own: list[Variable], roles: list[Role], variables: Variables) -> list[Variable]:
    if words(element) == ["null"]:
        return []
    parents = _listed(element, roles, variables)
    for parent in parents:
        for variable in own:
            is_allowed = parent.role is not variable.role or (parent.is_observed and not variable.is_observed)
            if not is_allowed:
                raise ElementError(
                    element,
                    f"{variable.name} cannot depend on {parent.name}: "
                    "within one step, only a hidden variable may depend on another, which must be fully observed",
                )
    return parents
