"""What a POMDP and an MDP share: they are built from a specification, validated once, and immutable."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn, Self

from exactpomdp.errors import InputError, NotOfferedError, UndecidableError
from exactpomdp.model import bayes, purposes
from exactpomdp.model.belief import Belief
from exactpomdp.model.declarations import declare
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.goal import Goal
from exactpomdp.model.live import LiveModel
from exactpomdp.model.names import Names, listing
from exactpomdp.model.rewards import Table
from exactpomdp.model.specification import Specification
from exactpomdp.model.validation import Adjustment, Probabilities, validate
from exactpomdp.rational import ONE, Row, Vector, brief, dense, is_symbolic, pretty
from exactpomdp.rational.sequences import check_cells
from exactpomdp.rational.symbols import Expression, symbols_in


class Model(ABC):
    """`r[a][s]` is always to be maximised; `values` says whether it was given as "reward" or "cost".

    `offered[s]` holds the indices of the actions that state s offers, and is None if every state offers all.
    An action that is not offered has an empty row of T and the reward 0.
    """

    specification: Specification
    is_rescaled: bool
    states: Names
    actions: Names
    discount: Fraction
    values: str
    start_row: Row
    transition_rows: Table
    r: tuple[Vector, ...]
    adjustments: tuple[Adjustment, ...]
    offered: tuple[frozenset[int], ...] | None

    @classmethod
    def from_specification(cls, given: Specification, *, as_written: bool = False) -> Self:
        model = cls.__new__(cls)
        model._build(given, as_written)
        return model

    def _build(self, given: Specification, as_written: bool) -> None:
        checked = validate(given, rescale=not as_written)
        offers_all = all(len(offer) == len(given.actions) for offer in given.offered or ())
        vars(self).update(
            specification=given,
            is_rescaled=not as_written,
            states=given.states,
            actions=given.actions,
            discount=given.discount,
            values=given.values,
            start_row=checked.start,
            r=given.rewards.expected(checked.transition, checked.sensor),
            adjustments=checked.adjustments,
            offered=None if offers_all else given.offered,
        )
        self._keep_tables(checked)
        if given.goal is not None and given.goal.is_cost:
            self._require_no_negative_cost()

    def _require_no_negative_cost(self) -> None:
        for action, rewards in zip(self.actions, self.r):
            for state, reward in zip(self.states, rewards):
                if not is_symbolic(reward) and reward > 0:
                    raise InputError(
                        f"the cost of reaching a goal needs costs of at least 0, but action {action} in state {state} "
                        f"costs {pretty(-reward)}"
                    )

    def _rebuilt(self, given: Specification) -> Self:
        return self.from_specification(given, as_written=not self.is_rescaled)

    def with_final(self, states: Any) -> Self:
        """The model in which a run ends in these states too."""
        return self._rebuilt(declare(self.specification, final=states))

    def with_goal(self, reach: Any, *, avoid: Any = None, cost: bool | str | None = None) -> Self:
        """The model that asks for the largest chance of coming to `reach`, and not to `avoid` before it.

        Each is a label, a state's name or index, or a list of those. "!name" stands for all other states.
        A label wins over a state of the same name, and a state in both sets counts as reached.
        With `cost`, it asks for the least expected cost of coming to `reach`. Give the name of a DRN file's reward
        model, or True for its only one, or for the negated rewards of any other model.
        """
        return self._rebuilt(purposes.with_goal(self.specification, reach, avoid, cost))

    def with_reward(self, name: str | None = None) -> Self:
        """The model that maximises this reward model of its DRN file, or the only one."""
        return self._rebuilt(purposes.with_reward(self.specification, name))

    @abstractmethod
    def _keep_tables(self, checked: Probabilities) -> None: ...

    @abstractmethod
    def _tables(self) -> tuple[Table, ...]: ...

    @abstractmethod
    def _make_dynamics(self) -> Dynamics: ...

    @property
    def has_costs(self) -> bool:
        return self.values == "cost"

    @property
    def goal(self) -> Goal | None:
        return self.specification.goal

    @property
    def has_chance_goal(self) -> bool:
        return self.goal is not None and not self.goal.is_cost

    @property
    def paying_states(self) -> frozenset[int]:
        """A run that comes to one of these is worth 1. Only a goal whose chance is asked for has any."""
        return frozenset() if self.goal is None or self.goal.is_cost else self.goal.reached

    @property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """The states that have each label of a DRN file."""
        labels = self.specification.labels
        return {label: tuple(self.states[s] for s in sorted(states)) for label, states in labels.items()}

    @property
    def reward_models(self) -> tuple[str, ...]:
        """The names of a DRN file's reward models. An unnamed one is ""."""
        return tuple(self.specification.reward_models)

    def require_objective(self) -> None:
        if not self.specification.has_objective:
            raise purposes.no_objective(self.specification)

    @cached_property
    def start(self) -> Vector:
        return dense(self.start_row, len(self.states))

    @cached_property
    def T(self) -> tuple[tuple[Vector, ...], ...]:
        """T[a][s][s']."""
        return self._dense(self.transition_rows, len(self.states))

    def _dense(self, table: Table, width: int) -> tuple[tuple[Vector, ...], ...]:
        check_cells(len(self.actions) * len(self.states) * width)
        return tuple(tuple(dense(row, width) for row in rows) for rows in table)

    @cached_property
    def parameters(self) -> frozenset[Expression]:
        """The SymPy symbols in the model."""
        rows = {id(row): row for table in self._tables() for matrix in table for row in matrix}
        numbers = [p for row in (self.start_row, *rows.values()) for _, p in row]
        for rewards in self.r:
            numbers += rewards
        return symbols_in([self.discount, *numbers])

    def require_numbers(self, purpose: str) -> None:
        if self.parameters:
            names = listing(sorted(map(str, self.parameters)))
            raise UndecidableError(
                f"{purpose} needs comparisons that cannot be decided while {names} is unknown: "
                "give values with model.substitute(...)"
            )

    @cached_property
    def dynamics(self) -> Dynamics:
        """The model as solvers take it. No symbol gets past this point."""
        self.require_objective()
        self.require_numbers("solving")
        dynamics = self._make_dynamics()
        return dynamics if self.offered is None else dynamics.with_stand_ins(self.stand_ins)

    @cached_property
    def live(self) -> LiveModel:
        """The model as solvers take it if there is neither a discount nor a horizon."""
        return LiveModel.of(self)

    # Final states

    @cached_property
    def final_indices(self) -> frozenset[int]:
        final = {s for s in range(len(self.states)) if self.offers(s) == self._every_action}
        for rows, rewards in zip(self.transition_rows, self.r):
            final = {s for s in final if rewards[s] == 0 and all(t == s for t, _ in rows[s])}
        return frozenset(final)

    @property
    def final_states(self) -> tuple[str, ...]:
        """The states in which every action stays and earns nothing, declared or not. The rest are live."""
        return tuple(self.states[s] for s in sorted(self.final_indices))

    # Actions that are not offered

    @cached_property
    def _every_action(self) -> frozenset[int]:
        return frozenset(range(len(self.actions)))

    def offers(self, s: int) -> frozenset[int]:
        return self._every_action if self.offered is None else self.offered[s]

    def offered_in(self, states: Iterable[int]) -> list[int]:
        """The actions that all of these states offer."""
        if self.offered is None:
            return list(range(len(self.actions)))
        return sorted(self._every_action.intersection(*{self.offered[s] for s in states}))

    def not_offered(self, a: int, states: Iterable[int]) -> str | None:
        """Why the action cannot be taken where these states are possible, if it cannot."""
        if self.offered is not None:
            for s in states:
                if a not in self.offered[s]:
                    return f"action {self.actions[a]} is not offered in state {self.states[s]}"
        return None

    def require_offered(self, a: int, states: Iterable[int]) -> None:
        if reason := self.not_offered(a, states):
            raise NotOfferedError(reason)

    @cached_property
    def stand_ins(self) -> tuple[Sequence[int], ...]:
        """Entry [a][s] is a if state s offers it, and otherwise the first action that it offers. See `faces`."""
        offers = list(map(self.offers, range(len(self.states))))
        return tuple([a if a in offer else min(offer) for offer in offers] for a in range(len(self.actions)))

    @cached_property
    def completed_r(self) -> tuple[Vector, ...]:
        """`r`, in which an action that is not offered earns strictly less than its stand-in."""
        if self.offered is None:
            return self.r
        self.require_numbers("a model with actions that are not offered")
        penalty = max(max(map(abs, rewards)) for rewards in self.r) or ONE
        table = []
        for a, row in enumerate(self.stand_ins):
            table.append(tuple([self.r[a][s] if b == a else self.r[b][s] - penalty for s, b in enumerate(row)]))
        return tuple(table)

    # Beliefs

    def belief_row(self, given: Any = None) -> Row:
        if given is None or (isinstance(given, tuple) and given == self.start):
            return self.start_row
        return bayes.read_belief(given, self.states)

    def belief(self, given: Any = None) -> Vector:
        """A belief from a list, a dict by name, or one state's name. The default is the start belief.

        Floats are taken exactly, and a sum within 1e-9 of 1 is normalised.
        """
        return dense(self.belief_row(given), len(self.states))

    def sparse_belief(self, given: Any = None) -> Belief:
        """The same belief as solvers take it."""
        row = self.belief_row(given)
        if any(is_symbolic(p) for _, p in row):
            raise UndecidableError("which vector is best at a symbolic belief cannot be decided")
        return Belief.from_row(row)

    def describe(self, belief: Sequence[Fraction], most: int = 16) -> str:
        """A belief for people, without its zeros."""
        return "(" + listing([f"{name}: {brief(p)}" for name, p in zip(self.states, belief) if p != 0], most) + ")"

    def _identity(self) -> tuple[object, ...]:
        given = self.specification
        # Once an objective is chosen, what else the file held makes no difference.
        unused = None if given.has_objective else (tuple(given.labels.items()), tuple(given.reward_models.items()))
        return self.states, self.actions, self.discount, self.start_row, self._tables(), self.r, self.goal, unused

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a model is immutable: use with_discount or with_start, or build another")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)
