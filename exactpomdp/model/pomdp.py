"""The POMDP as users see it. The observation depends on the action and the state arrived in."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

from exactpomdp.errors import ImpossibleObservationError, InputError, expect
from exactpomdp.model import bayes
from exactpomdp.model.axes import standard_arguments
from exactpomdp.model.base import Model
from exactpomdp.model.belief import Belief
from exactpomdp.model.declarations import declare
from exactpomdp.model.description import describe_model
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.faces import Face, FaceSet, arrivals, check_revealed, find_faces, reachable_faces
from exactpomdp.model.names import Key, Names, listing
from exactpomdp.model.rewards import Table
from exactpomdp.model.specification import read_discount, specify
from exactpomdp.model.validation import Probabilities
from exactpomdp.rational import Row, Vector, brief, dense, guessed, spelled
from exactpomdp.rational.symbols import mass, substitution, sum_of_products


class Successor(NamedTuple):
    observation: str
    probability: Fraction
    belief: Vector


class POMDP(Model):
    """A finite POMDP, validated once.

    States, actions and observations are lists of names, or counts. Tables are nested dicts (by name;
    a missing entry is 0, and "*" covers the names not listed), lists or arrays, in the orders
    `transition[a][s][s']`, `observation[a][s'][o]` and `reward[a][s]`. A row or matrix may be
    "uniform", a matrix "identity", and the first two may leave out the action. `reward` may go on to
    `[s']` and `[o]`, or stop early at a number. Give `cost` in its place to minimise.

    `final` lists the states in which a run ends. `offered={state: actions}` restricts the actions of some states.
    `seen={state: label}` says what is seen of the state before the first step.
    """

    observations: Names
    observation_rows: Table
    seen: tuple[str, ...] | None
    faces: tuple[Face, ...]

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
        final: Any = None,
        offered: Any = None,
        seen: Any = None,
        as_written: bool = False,
    ) -> None:
        given = specify(
            spelled,
            states=states,
            actions=actions,
            observations=observations,
            transition=transition,
            observation=observation,
            reward=reward,
            cost=cost,
            discount=discount,
            start=start,
        )
        self._build(declare(given, seen, offered, final), as_written)

    @classmethod
    def from_arrays(cls, **arguments: Any) -> Self:
        """From arrays in any axis order, such as `transition_axes="s' a s"`. The axes are a, s, s' and o.

        Give `transition_axes`, `observation_axes` and `reward_axes`. The other arguments are those of
        `POMDP(...)`; names are optional.
        """
        return cls(**standard_arguments(**arguments))

    @classmethod
    def from_floats(cls, *, as_written: bool = False, **arguments: Any) -> Self:
        """As `POMDP(...)`, or as `from_arrays` if axes are named, but any finite float is accepted.

        A float of at most 12 significant digits is that decimal. Any other becomes the nearest
        fraction with a denominator of at most 100,000 if that is within a relative 1e-13 (so `1/3`
        and `1 - 0.85` mean what they say), and otherwise its shortest decimal form.
        """
        declarations = {name: arguments.pop(name, None) for name in ("seen", "offered", "final")}
        if not arguments.keys().isdisjoint(["transition_axes", "observation_axes", "reward_axes"]):
            arguments = standard_arguments(**arguments)
        return cls.from_specification(declare(specify(guessed, **arguments), **declarations), as_written=as_written)

    def _keep_tables(self, checked: Probabilities) -> None:
        given = self.specification
        vars(self).update(
            observations=given.observations,
            transition_rows=checked.transition,
            observation_rows=checked.sensor,
            seen=given.seen if len(set(given.seen or ())) > 1 else None,
            faces=(tuple(range(len(self.states))),),
        )
        if self.has_faces:
            self.require_numbers("a model with seen= or offered=")
            if self.seen is not None:
                check_revealed(self, self.seen)
            starts = [part.states for part in self._split(self.sparse_belief()).values()]
            vars(self)["faces"] = find_faces(self, starts)

    def _tables(self) -> tuple[Table, ...]:
        return self.transition_rows, self.observation_rows

    def _identity(self) -> tuple[object, ...]:
        return self.observations, self.seen, *super()._identity()

    def _make_dynamics(self) -> Dynamics:
        tables = self.transition_rows, self.observation_rows, self.completed_r
        return Dynamics.of(*tables, self.discount, len(self.observations))

    @cached_property
    def O(self) -> tuple[tuple[Vector, ...], ...]:  # noqa: E743
        """O[a][s'][o]."""
        return self._dense(self.observation_rows, len(self.observations))

    @property
    def contraction(self) -> Fraction:
        """The discount times the largest row mass of T and O together."""
        self.require_numbers("the contraction factor")
        return self.dynamics.contraction

    @cached_property
    def possible_observations(self) -> tuple[frozenset[int], ...]:
        """For each action, the observations that can follow it from some state."""
        table = []
        for moves, sights in zip(self.transition_rows, self.observation_rows):
            reached = {t for row in moves for t, _ in row}
            table.append(frozenset(o for t in reached for o, _ in sights[t]))
        return tuple(table)

    @cached_property
    def ending_observations(self) -> tuple[frozenset[int], ...]:
        """For each action, the possible observations after which the state is sure to be final."""
        table = []
        for a in range(len(self.actions)):
            possible = arrivals(self, range(len(self.states)), a) if self.final_indices else {}
            table.append(frozenset(o for o, states in possible.items() if states <= self.final_indices))
        return tuple(table)

    @cached_property
    def line(self) -> tuple[int, int] | None:
        """The model's two states, or its two live ones, if the agent can be in doubt between them."""
        states = [s for s in range(len(self.states)) if len(self.states) == 2 or s not in self.final_indices]
        if len(states) != 2 or not self.is_in_one_face(states):
            return None
        return states[0], states[1]

    # What the agent knows when it acts

    @property
    def has_faces(self) -> bool:
        """Whether there are beliefs at which the agent never acts."""
        return self.seen is not None or self.offered is not None

    @cached_property
    def face_set(self) -> FaceSet:
        return FaceSet(self.faces)

    def is_in_one_face(self, states: Iterable[int]) -> bool:
        return not self.has_faces or self.face_set.holds(frozenset(states))

    @property
    def sight_numbers(self) -> list[int]:
        """For each state, the position of its first sight among all that there are."""
        numbers: dict[str, int] = {}
        return [numbers.setdefault(label, len(numbers)) for label in self.seen or [""] * len(self.states)]

    def _split(self, belief: Belief) -> dict[str, Belief]:
        if self.seen is None:
            return {"": belief}
        entries: dict[str, list[tuple[int, int]]] = {}
        for s, weight in zip(belief.states, belief.weights):
            entries.setdefault(self.seen[s], []).append((s, weight))
        parts = {}
        for label, pairs in entries.items():
            states, weights = zip(*pairs)
            parts[label] = Belief(states, weights, belief.scale)
        return parts

    def parts(self, belief: Belief) -> dict[str, Belief]:
        """For each first sight, the belief after it times its probability. The value is the sum of theirs."""
        parts = self._split(belief)
        if self.offered is not None:
            unusual = [part.states for part in parts.values() if not self.is_in_one_face(part.states)]
            if unusual:
                reachable_faces(self, unusual, "at this belief")
        return parts

    def only_part(self, belief: Belief) -> Belief:
        """The belief itself, for questions that have an answer only if nothing more will be seen before acting."""
        parts = self.parts(belief)
        if len(parts) > 1:
            raise depends_on_sight(list(parts))
        return belief

    def first_sights(self, belief: Any = None) -> list[Successor]:
        """What can be seen before the first step, with its probability and the belief after it."""
        sights = []
        for label, part in self.parts(self.sparse_belief(belief)).items():
            sights.append(Successor(label, part.mass, part.normalised().dense(len(self.states))))
        return sights

    # Changed copies

    def with_discount(self, discount: Any) -> Self:
        if self.goal is not None:
            raise InputError("a model with a goal has no discount: the goal takes its place")
        return self._rebuilt(replace(self.specification, discount=read_discount(discount)))

    def with_start(self, belief: Any) -> Self:
        return self._rebuilt(replace(self.specification, start=self.belief_row(belief)))

    def as_written(self) -> Self:
        """The model with no row rescaled, as pomdp-solve reads it."""
        return self.from_specification(self.specification, as_written=True) if self.adjustments else self

    def substitute(self, values: Mapping[Any, Any]) -> Self:
        """The model with values for some parameters, which are given as symbols or by name."""
        symbols = {str(symbol): symbol for symbol in self.parameters}
        if unknown := [str(key) for key in values if str(key) not in symbols]:
            raise InputError(f"the model has no parameter {listing(unknown)}")
        by_symbol = {symbols[str(key)]: value for key, value in values.items()}
        return self._rebuilt(self.specification.with_entries(substitution(by_symbol)))

    # Beliefs

    def expected_reward(self, belief: Any, action: Key) -> Fraction:
        row, a = self._step_from(belief, action)
        return sum_of_products([(p, self.r[a][s]) for s, p in row])

    def _step_from(self, belief: Any, action: Key) -> tuple[Row, int]:
        row, a = self.belief_row(belief), self.actions.find(action)
        self.require_offered(a, (s for s, _ in row))
        return row, a

    def _predicted(self, belief: Any, action: Key) -> Row:
        row, a = self._step_from(belief, action)
        return bayes.predict(row, self.transition_rows[a])

    def _branches(self, belief: Any, action: Key) -> dict[int, Row]:
        return bayes.split(self._predicted(belief, action), self.observation_rows[self.actions.find(action)])

    def predict(self, belief: Any, action: Key) -> Vector:
        """The distribution of the next state, before any observation."""
        return dense(self._predicted(belief, action), len(self.states))

    def successors(self, belief: Any, action: Key) -> list[Successor]:
        """The belief MDP's transition: each possible observation, its probability and the next belief."""
        return [
            Successor(self.observations[o], mass(branch), dense(bayes.conditioned(branch), len(self.states)))
            for o, branch in self._branches(belief, action).items()
        ]

    def observation_probability(self, belief: Any, action: Key, observation: Key) -> Fraction:
        return mass(self._branches(belief, action).get(self.observations.find(observation), ()))

    def update(self, belief: Any, action: Key, observation: Key) -> Vector:
        """Bayes' rule."""
        branch = self._branches(belief, action).get(self.observations.find(observation))
        if branch is None:
            raise self.impossible(self.belief(belief), action, observation)
        return dense(bayes.conditioned(branch), len(self.states))

    def impossible(self, belief: Vector, action: Key, observation: Key) -> ImpossibleObservationError:
        seen, taken = self.observations[self.observations.find(observation)], self.actions[self.actions.find(action)]
        return ImpossibleObservationError(
            f"observation {seen} cannot follow action {taken} at the belief {self.describe(belief)}"
        )

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return {"text/html": describe_model(self, self.observation_rows).html()}

    def __repr__(self) -> str:
        sizes = f"{len(self.states)} states, {len(self.actions)} actions, {len(self.observations)} observations"
        return f"<POMDP: {sizes}, discount {brief(self.discount)}>"


def depends_on_sight(labels: list[str]) -> InputError:
    return InputError(
        f"the action depends on which of {listing(labels, 4)} is seen before the first step: "
        "give a belief under which that is known"
    )


def require_numeric_pomdp(model: POMDP, purpose: str) -> None:
    expect(model, POMDP, "a POMDP, as from load(path) or examples.tiger()")
    model.require_numbers(purpose)
