"""The POMDP: an immutable model in exact numbers, and the belief MDP over it.

    Pr(o | b, a) = sum over s, s' of b(s) T(s' | s, a) O(o | s', a)
    b'(s')       = O(o | s', a) sum over s of b(s) T(s' | s, a) / Pr(o | b, a)

The observation depends on the action and the state arrived in. Rewards are maximised.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, Self

from exactpomdp.errors import ImpossibleObservationError, InputError, UndecidableError, expect
from exactpomdp.model import tables
from exactpomdp.model.display import Displayable
from exactpomdp.model.names import Key, Names, listing
from exactpomdp.model.rewards import RewardRules
from exactpomdp.model.sparse import IntRow, Table, check_cells, dense, integer_table, joint_table
from exactpomdp.model.specification import Specification, read_discount, specify
from exactpomdp.model.tables import Adjustment
from exactpomdp.rational import (
    ZERO,
    Vector,
    brief,
    dot,
    guessed,
    is_float,
    is_symbolic,
    literal,
    mass,
    normal,
    pretty,
    weighted_sum,
)

BELIEF_TOLERANCE = Fraction(1, 10**9)


class Successor(NamedTuple):
    observation: str
    probability: Fraction
    belief: Vector


def numeric(model: Any, purpose: str) -> None:
    """Refuse anything but a POMDP without symbols."""
    expect(model, POMDP, "a POMDP, as from load(path) or examples.tiger()")
    model.require_numbers(purpose)


class POMDP(Displayable):
    """A finite POMDP, validated once.

    States, actions and observations are lists of names, or counts. Tables are nested dicts (by name;
    a missing entry is 0, and "*" covers the names not listed), lists or arrays, in the orders
    `transition[a][s][s']`, `observation[a][s'][o]` and `reward[a][s]`. A row or matrix may be
    "uniform", a matrix "identity", and the first two may leave out the action. `reward` may go on to
    `[s']` and `[o]`, or stop early at a number. Give `cost` in its place to minimise.
    """

    specification: Specification
    states: Names
    actions: Names
    observations: Names
    discount: Fraction
    start: Vector
    values: str
    transition_rows: Table
    observation_rows: Table
    r: tuple[Vector, ...]
    adjustments: tuple[Adjustment, ...]
    rescaled: bool

    def __init__(
        self,
        *,
        states: Any,
        actions: Any,
        observations: Any,
        transition: Any,
        observation: Any,
        reward: Any = None,
        cost: Any = None,
        discount: Any,
        start: Any = None,
        as_written: bool = False,
    ) -> None:
        given = specify(states, actions, observations, transition, observation, reward, cost, discount, start)
        self._build(given, not as_written)

    def _build(self, given: Specification, rescale: bool) -> None:
        checked = given.check(rescale)
        vars(self).update(
            specification=given,
            states=given.states,
            actions=given.actions,
            observations=given.observations,
            discount=given.discount,
            values=given.values,
            start=dense(checked.start, len(given.states)),
            transition_rows=checked.transition,
            observation_rows=checked.sensor,
            r=given.rewards.expected(checked.transition, checked.sensor),
            adjustments=checked.adjustments,
            rescaled=rescale,
        )

    @classmethod
    def from_specification(cls, given: Specification, *, as_written: bool = False) -> Self:
        model = cls.__new__(cls)
        model._build(given, not as_written)
        return model

    @classmethod
    def from_floats(cls, **arguments: Any) -> Self:
        """As `POMDP(...)`, or as `from_arrays` if axes are named, but any finite float is accepted.

        A float of at most 12 significant digits is that decimal. Any other becomes the nearest
        fraction with a denominator of at most 100,000 if that is within a relative 1e-13 (so `1/3`
        and `1 - 0.85` mean what they say), and otherwise its shortest decimal form.
        """

        def leaf(value: Any) -> Any:
            return guessed(value) if is_float(value) else value

        for key in arguments.keys() & {"transition", "observation", "reward", "cost", "discount", "start"}:
            arguments[key] = tables.convert(arguments[key], leaf)
        named = any(key.endswith("_axes") for key in arguments)
        return cls.from_arrays(**arguments) if named else cls(**arguments)

    @classmethod
    def from_arrays(
        cls,
        *,
        transition: Any,
        transition_axes: str,
        observation: Any,
        observation_axes: str,
        reward: Any,
        reward_axes: str,
        **rest: Any,
    ) -> Self:
        """From arrays in any axis order, such as "s' a s". The axes are a, s, s' and o.

        The other arguments are those of `POMDP(...)`; names are optional.
        """
        transition, sizes = tables.reorder(transition, transition_axes, ["a s s'"], "transition")
        observation, sensed = tables.reorder(observation, observation_axes, ["a s' o", "s' o"], "observation")
        reward, _ = tables.reorder(reward, reward_axes, ["a s", "a s s'", "a s s' o"], "reward")
        counts: dict[str, Any] = {"states": sizes["s"], "actions": sizes["a"], "observations": sensed["o"]}
        return cls(transition=transition, observation=observation, reward=reward, **(counts | rest))

    def _with(self, **changes: Any) -> Self:
        return self.from_specification(replace(self.specification, **changes), as_written=not self.rescaled)

    def with_discount(self, discount: Any) -> Self:
        return self._with(discount=read_discount(discount))

    def with_start(self, belief: Any) -> Self:
        return self._with(start=tuple((s, p) for s, p in enumerate(self.belief(belief)) if p != 0))

    def as_written(self) -> Self:
        """The model with no row rescaled, as pomdp-solve reads it."""
        return self.from_specification(self.specification, as_written=True) if self.adjustments else self

    def _dense(self, table: Table, width: int) -> tuple[tuple[Vector, ...], ...]:
        check_cells(len(self.actions) * len(self.states) * width)
        return tuple(tuple(dense(row, width) for row in rows) for rows in table)

    @cached_property
    def T(self) -> tuple[tuple[Vector, ...], ...]:
        """T[a][s][s']."""
        return self._dense(self.transition_rows, len(self.states))

    @cached_property
    def O(self) -> tuple[tuple[Vector, ...], ...]:  # noqa: E743
        """O[a][s'][o]."""
        return self._dense(self.observation_rows, len(self.observations))

    @cached_property
    def joint(self) -> tuple[Table, ...]:
        """joint[a][o][s] lists each s' with its nonzero T(s' | s, a) O(o | s', a)."""
        return joint_table(self.transition_rows, self.observation_rows, len(self.observations))

    def integer_joint(self) -> tuple[Sequence[Sequence[Sequence[IntRow]]], int]:
        """`joint` as integers over one denominator."""
        transition, transition_scale = integer_table(self.transition_rows)
        sensor, sensor_scale = integer_table(self.observation_rows)
        return joint_table(transition, sensor, len(self.observations)), transition_scale * sensor_scale

    @cached_property
    def flow(self) -> Table:
        """T(s' | s, a) times the mass of O's row at s'. It differs from T only in a model as written."""
        masses = [list(map(mass, rows)) for rows in self.observation_rows]
        return tuple(
            tuple(tuple((t, p * sensed[t]) for t, p in row) for row in rows)
            for rows, sensed in zip(self.transition_rows, masses)
        )

    @cached_property
    def contraction(self) -> Fraction:
        """The discount times the largest row mass of T and O together: the backup's Lipschitz constant."""
        self.require_numbers("the contraction factor")
        return self.discount * max(mass(row) for rows in self.flow for row in rows)

    @property
    def largest_reward(self) -> Fraction:
        """The largest absolute value of r(s, a)."""
        return max(abs(x) for r in self.r for x in r)

    def require_contraction(self) -> None:
        if self.contraction >= 1:
            cause = "discount" if self.discount == 1 else "discount times the largest row mass"
            raise InputError(
                f"an infinite horizon needs a {cause} below 1, and it is {pretty(self.contraction)}: "
                "give a horizon (--horizon H) or a lower discount (--discount G)"
            )

    @cached_property
    def parameters(self) -> frozenset[Any]:
        """The SymPy symbols in the model."""
        rows = (row for table in (self.transition_rows, self.observation_rows) for rows in table for row in rows)
        numbers = [
            self.discount,
            *self.start,
            *(p for row in rows for _, p in row),
            *(x for r in self.r for x in r),
        ]
        return frozenset(symbol for x in numbers for symbol in getattr(x, "free_symbols", ()))

    def require_numbers(self, purpose: str) -> None:
        if self.parameters:
            names = listing(sorted(map(str, self.parameters)))
            raise UndecidableError(
                f"{purpose} needs comparisons that cannot be decided while {names} is unknown: "
                "give values with model.substitute(...)"
            )

    def substitute(self, values: Mapping[Any, Any]) -> Self:
        """The model with values for some parameters, which are given as symbols or by name."""
        import sympy

        symbols = {str(symbol): symbol for symbol in self.parameters}
        if unknown := [str(key) for key in values if str(key) not in symbols]:
            raise InputError(f"the model has no parameter {listing(unknown)}")
        mapping = {symbols[str(k)]: sympy.sympify(tables.fraction(tables.number(v))) for k, v in values.items()}

        def put(x: Any) -> Any:
            return tables.number(x.xreplace(mapping)) if is_symbolic(x) else x

        def row(entries: tables.WrittenRow) -> tables.WrittenRow:
            return tuple((i, value) for i, p in entries if (value := put(p)) != 0)

        given = self.specification
        return self._with(
            discount=read_discount(put(given.discount)),
            start=row(given.start),
            transition=[list(map(row, rows)) for rows in given.transition],
            sensor=[list(map(row, rows)) for rows in given.sensor],
            rewards=RewardRules(rule._replace(value=put(rule.value)) for rule in given.rewards.rules),
        )

    def belief(self, given: Any = None) -> Vector:
        """A belief from a list, a dict by name, or one state's name. The default is the start belief.

        Floats are taken exactly, and a sum within 1e-9 of 1 is normalised.
        """
        if given is None or (isinstance(given, tuple) and given == self.start):
            return self.start
        if isinstance(given, str):
            given = {given: 1}
        weights = tables.convert(given, lambda p: p if is_symbolic(p) else literal(p))
        row = tuple((s, tables.fraction(p)) for s, p in tables.read_row(weights, self.states, "the belief"))
        for s, p in row:
            if not is_symbolic(p) and p < 0:
                raise InputError(f"the belief gives state {self.states[s]} the negative probability {brief(p)}")
        total = mass(row)
        if is_symbolic(total) or abs(total - 1) > BELIEF_TOLERANCE:
            raise InputError(f"the belief sums to {pretty(total)}, not 1; fractions such as 1/3 may be written")
        return tuple(p / total for p in dense(row, len(self.states)))

    def numeric_belief(self, given: Any = None) -> Vector:
        belief = self.belief(given)
        if any(map(is_symbolic, belief)):
            raise UndecidableError("which vector is best at a symbolic belief cannot be decided")
        return belief

    def expected_reward(self, belief: Any, action: Key) -> Fraction:
        return dot(self.belief(belief), self.r[self.actions.find(action)])

    def predict(self, belief: Any, action: Key) -> Vector:
        """The distribution of the next state, before any observation."""
        arrival = [ZERO] * len(self.states)
        for weight, row in zip(self.belief(belief), self.transition_rows[self.actions.find(action)]):
            for t, p in row if weight != 0 else ():
                arrival[t] += weight * p
        return tuple(map(normal, arrival))

    def successors(self, belief: Any, action: Key) -> list[Successor]:
        """The belief MDP's transition: each possible observation, its probability and the next belief."""
        a = self.actions.find(action)
        joint: dict[int, list[tuple[int, Fraction]]] = {}
        for t, p in enumerate(self.predict(belief, a)):
            for o, q in self.observation_rows[a][t] if p != 0 else ():
                joint.setdefault(o, []).append((t, p * q))
        result = []
        for o, row in sorted(joint.items()):
            total = mass(row)
            after = dense(tuple((t, normal(p / total)) for t, p in row), len(self.states))
            result.append(Successor(self.observations[o], total, after))
        return result

    def _successor(self, belief: Any, action: Key, observation: Key) -> Successor | None:
        name = self.observations[self.observations.find(observation)]
        return next((s for s in self.successors(belief, action) if s.observation == name), None)

    def observation_probability(self, belief: Any, action: Key, observation: Key) -> Fraction:
        found = self._successor(belief, action, observation)
        return found.probability if found else ZERO

    def update(self, belief: Any, action: Key, observation: Key) -> Vector:
        """Bayes' rule."""
        found = self._successor(belief, action, observation)
        if found is None:
            raise ImpossibleObservationError(
                f"observation {self.observations[self.observations.find(observation)]} cannot follow action "
                f"{self.actions[self.actions.find(action)]} at the belief {self.describe(self.belief(belief))}"
            )
        return found.belief

    def project(self, a: int, o: int, vector: Sequence[Fraction]) -> Vector:
        """The discounted share of a continuation's vector that comes through one observation."""
        return tuple(normal(self.discount * weighted_sum([(p, vector[t]) for t, p in row])) for row in self.joint[a][o])

    def backup(self, a: int, continuations: Sequence[Sequence[Fraction]]) -> Vector:
        """The vector of: take action a, then follow `continuations[o]` on observation o."""
        shares = [self.project(a, o, vector) for o, vector in enumerate(continuations)]
        return tuple(normal(sum(terms)) for terms in zip(self.r[a], *shares))

    def describe(self, belief: Sequence[Fraction], most: int = 16) -> str:
        """A belief for people, without its zeros."""
        return "(" + listing([f"{name}: {brief(p)}" for name, p in zip(self.states, belief) if p != 0], most) + ")"

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        names = self.states, self.actions, self.observations
        return *names, self.discount, self.start, self.transition_rows, self.observation_rows, self.r

    def __eq__(self, other: object) -> bool:
        return isinstance(other, POMDP) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a POMDP is immutable: use with_discount or with_start, or build another")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        sizes = f"{len(self.states)} states, {len(self.actions)} actions, {len(self.observations)} observations"
        return f"<POMDP: {sizes}, discount {brief(self.discount)}>"
