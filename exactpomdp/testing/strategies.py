"""Hypothesis strategies, lopsided and degenerate by design.

Distributions are small integer weights, normalised, so zeros and ties are common and nothing is
filtered out. Everything shrinks toward fewer states, actions and observations, and smaller numbers.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactpomdp.errors import InputError, MissingExtraError
from exactpomdp.formats.pomdp_writer import dumps
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.tree import PolicyTree
from exactpomdp.rational import Vector, exact, normalised

try:
    from hypothesis import note
    from hypothesis import strategies as st
except ImportError:
    raise MissingExtraError("exactpomdp.testing.strategies", "testing") from None

DISCOUNTS = ("1", "1/2", "9/10", "3/4", "0")


def _sizes(least: int, most: int, what: str) -> st.SearchStrategy[int]:
    if not 1 <= least <= most:
        raise InputError(f"min_{what}={least} and max_{what}={most} must satisfy 1 <= min <= max")
    # Most faults need two of everything, so the least size is the rarest. Shrinking still leads to it.
    return st.sampled_from([least, *list(range(least + 1, most + 1)) * 3])


def _lists(elements: st.SearchStrategy[Any], *shape: int) -> st.SearchStrategy[Any]:
    for length in reversed(shape):
        elements = st.lists(elements, min_size=length, max_size=length)
    return elements


def beliefs(states: POMDP | int) -> st.SearchStrategy[Vector]:
    """Beliefs for a model, or over so many states; often on a face. They shrink to the first corner."""
    size = len(states.states) if isinstance(states, POMDP) else states
    if size < 1:
        raise InputError(f"a belief needs at least one state, not {size}")
    return _lists(st.integers(0, 4), size).map(lambda w: normalised(w if any(w) else [1, *w[1:]]))


def models(
    *,
    min_states: int = 1,
    max_states: int = 3,
    min_actions: int = 1,
    max_actions: int = 3,
    min_observations: int = 1,
    max_observations: int = 3,
    discounts: Sequence[Any] = DISCOUNTS,
) -> st.SearchStrategy[POMDP]:
    """Small POMDPs, some with duplicate actions or impossible observations.

    A failing one is printed as a `.POMDP` file. For an infinite horizon, give `discounts` below 1.
    """
    shapes = st.tuples(
        _sizes(min_states, max_states, "states"),
        _sizes(min_actions, max_actions, "actions"),
        _sizes(min_observations, max_observations, "observations"),
    )
    rates = st.sampled_from(list(map(exact, discounts)))

    @st.composite
    def build(draw: st.DrawFn) -> POMDP:
        n, count, z = draw(shapes)
        action = st.tuples(_lists(beliefs(n), n), _lists(beliefs(z), n), _lists(st.integers(-5, 5), n))
        actions = [draw(action)]
        while len(actions) < count:
            actions.append(actions[0] if draw(st.integers(0, 5)) == 5 else draw(action))
        transition, observation, reward = zip(*actions)
        model = POMDP(
            states=[f"s{i}" for i in range(n)],
            actions=[f"a{i}" for i in range(count)],
            observations=[f"o{i}" for i in range(z)],
            transition=transition,
            observation=observation,
            reward=reward,
            discount=draw(rates),
            start=draw(beliefs(n)),
        )
        note("# The model, as a .POMDP file\n" + dumps(model))
        return model

    return build()


def trees(model: POMDP, *, min_depth: int = 1, max_depth: int = 3) -> st.SearchStrategy[PolicyTree]:
    """Complete policy trees. They shrink to a single node with the first action."""
    actions = st.sampled_from(model.actions)

    def of_depth(depth: int) -> st.SearchStrategy[PolicyTree]:
        if depth == 1:
            return st.builds(PolicyTree, actions)
        return st.builds(
            PolicyTree, actions, st.fixed_dictionaries(dict.fromkeys(model.observations, of_depth(depth - 1)))
        )

    return _sizes(min_depth, max_depth, "depth").flatmap(of_depth)


def vector_sets(
    *, min_states: int = 1, max_states: int = 4, min_size: int = 1, max_size: int = 10, nudge: Any = "1/1000"
) -> st.SearchStrategy[list[Vector]]:
    """Lists of vectors, with repeats and midpoints of earlier ones, some moved by `nudge` into near-ties."""
    shapes = st.tuples(_sizes(min_states, max_states, "states"), _sizes(min_size, max_size, "size"))
    step = exact(nudge)

    @st.composite
    def build(draw: st.DrawFn) -> list[Vector]:
        n, size = draw(shapes)
        vectors: list[Vector] = []
        while len(vectors) < size:
            if len(vectors) > 0 and draw(st.booleans()):
                pair = draw(_lists(st.sampled_from(vectors), 2))
                moves = draw(_lists(st.sampled_from([0, 0, 1, -1]), n))
                vectors.append(tuple((x + y) / 2 + k * step for x, y, k in zip(*pair, moves)))
            else:
                vectors.append(tuple(map(Fraction, draw(_lists(st.integers(-5, 5), n)))))
        return vectors

    return build()
