"""Worked steps for one backup, as the solvers' own routines carry it out."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import islice, product
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.geometry import Geometry, Pruning
from exactpomdp.model.names import Key
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import IntVector, Vector
from exactpomdp.solvers import incremental, witness
from exactpomdp.solvers.backup import ActionSet, Dynamics, pool, sums
from exactpomdp.solvers.dispatch import solve
from exactpomdp.solvers.stage import Stage, read_horizon
from exactpomdp.teach.derivations import ROWS, begin, check_arguments
from exactpomdp.teach.document import Document
from exactpomdp.teach.markup import Math, factor, joined, math


def _alpha(i: int) -> Math:
    return math(f"alpha_{{{i}}}")


def _choice(successors: Sequence[int]) -> Math:
    return math("[@]", joined(", ", list(map(_alpha, successors))))


class _Lesson:
    """A document that opens with the previous stage."""

    def __init__(self, title: str, model: POMDP, horizon: int, terminal: Any, rows: int) -> None:
        check_arguments(model, rows)
        if read_horizon(horizon) < 1:
            raise InputError("a backup needs a horizon of at least 1")
        self.model, self.horizon, self.rows, self.geometry = model, horizon, rows, Geometry()
        self.previous = solve(model, horizon - 1, terminal=terminal).stage
        self.dynamics = Dynamics(model)
        self.scale = self.dynamics.scale * self.previous.denominator
        self.document = begin(f"{title} from horizon {horizon - 1} to {horizon}", model)
        self.document.heading(f"The vectors of horizon {horizon - 1}")
        self._list(self.previous, _alpha)
        self.document.say(
            "A new tree takes one action, and then one of these for each observation. We write its choices in "
            f"brackets, in the order {', '.join(model.observations[:8])}."
        )

    def _list(self, stage: Stage, label: Any) -> None:
        lines = (
            [label(i), math("@", vector), " or ".join(self.model.actions[plan.action] for plan in plans) or "none"]
            for i, (vector, plans) in enumerate(zip(stage[: self.rows], stage.plans))
        )
        self.document.table(["", "vector", "first action"], lines, len(stage))

    def exact(self, vector: IntVector) -> Vector:
        return tuple(Fraction(x, self.scale) for x in vector)

    def sift(
        self, kept: Sequence[tuple[Any, IntVector]], candidates: Iterable[tuple[Any, IntVector]], total: int
    ) -> None:
        """A table of labelled candidates, with the reason that each is or is not among `kept`."""
        shown = list(islice(candidates, self.rows))
        pruning = Pruning(tuple(self.exact(vector) for _, vector in (*kept, *shown)), tuple(range(len(kept))))
        lines = []
        for i, candidate in enumerate(shown, len(kept)):
            reason: list[Any]
            if candidate in kept:
                belief = pruning.witness(kept.index(candidate))
                reason = ["stays: best at ", math("b = @", belief)] if len(kept) > 1 else ["stays"]
            else:
                mixture = pruning.mixture(i)
                parts = [
                    pruning.given[k] if w == 1 else math("@ @", factor(w), pruning.given[k]) for k, w in mixture.items()
                ]
                same = pruning.given[i] in pruning.given[: len(kept)]
                reason = (
                    ["goes: a repeat"] if same else ["goes: at most ", joined(" + ", [math("@", p) for p in parts], 4)]
                )
            lines.append([candidate[0], math("@", pruning.given[i]), reason])
        self.document.table(["from", "vector", "verdict"], lines, total)

    def finish(self, action_sets: Sequence[ActionSet]) -> Document:
        stage = pool(action_sets, self.scale, self.geometry)
        labelled = {
            (a, successors): ([self.model.actions[a] + " ", _choice(successors)], vector)
            for a, found in enumerate(action_sets)
            for vector, successors in zip(found.vectors, found.successors)
        }
        self.document.heading("Pool the actions and prune")
        self.sift([labelled[plans[0]] for plans in stage.plans], labelled.values(), len(labelled))
        self.document.heading(f"The vectors of horizon {self.horizon}")
        self._list(stage, str)
        if len(self.model.states) == 2 and len(stage) > 1:
            ends = joined(", ", [math("@", low) for low, _, _ in stage.pieces()[1:]], 12)
            self.document.say(f"The best vector changes where the probability of {self.model.states[0]} is ", ends, ".")
        return self.document


def explain_backup(model: POMDP, horizon: int, *, terminal: Any = None, rows: int = ROWS) -> Document:
    """Projections, cross-sums and pruning, with a witness belief or a dominating mixture for each vector."""
    lesson = _Lesson("One backup", model, horizon, terminal, rows)
    document, dynamics, previous, geometry = lesson.document, lesson.dynamics, lesson.previous, lesson.geometry
    document.say(
        "Through an action and an observation, a vector projects to ",
        math("g(s) = gamma sum_{s'} T(s' | s, a) O(o | s', a) alpha(s')"),
        ". A tree's vector is the reward plus one projection for each observation. "
        "A vector stays if it is strictly best at some belief; if not, a mixture of others is at least as large.",
    )
    for a, branches in enumerate(incremental.projected(dynamics, previous, geometry)):
        document.heading(f"Action {model.actions[a]}")
        document.say("The reward is ", math("r = @", model.r[a]), ".")
        for o, (kept, vectors) in enumerate(branches[:rows]):
            document.say(f"Projections through {model.observations[o]}:")
            every = dynamics.projections[a][o](previous.numerators)
            lesson.sift(
                list(zip(map(_alpha, kept), vectors)), ((_alpha(i), v) for i, v in enumerate(every)), len(every)
            )
        _cross_sums(lesson, a, branches)
    return lesson.finish(incremental.action_sets(dynamics, previous, geometry))


def _cross_sums(lesson: _Lesson, a: int, branches: Sequence[tuple[list[int], list[IntVector]]]) -> None:
    sets, reward = [vectors for _, vectors in branches], lesson.dynamics.reward(a, lesson.previous)

    def labelled(choices: Sequence[Sequence[int]]) -> list[tuple[Math, IntVector]]:
        labels = (_choice([kept[j] for (kept, _), j in zip(branches, choice)]) for choice in choices)
        return list(zip(labels, sums(reward, sets[: len(choices[0])], choices)))

    survivors: list[tuple[int, ...]] = [()]
    for o in range(len(sets)):
        pairs = [(*choice, j) for choice, j in islice(product(survivors, range(len(sets[o]))), lesson.rows)]
        total = len(survivors) * len(sets[o])
        survivors = sorted(lesson.geometry.cross_sum(sets[: o + 1])[0])
        if o == len(sets) - 1 or (o and len(sets[o]) > 1):
            lesson.document.say(f"The reward plus the cross-sum up to {lesson.model.observations[o]}:")
            lesson.sift(labelled(survivors), labelled(pairs), total)


def explain_witness(
    model: POMDP, horizon: int, *, action: Key | None = None, terminal: Any = None, rows: int = 2 * ROWS
) -> Document:
    """A run of the witness algorithm with its agenda and programs, for one action or for all."""
    lesson = _Lesson("The witness algorithm", model, horizon, terminal, rows)
    document, found = lesson.document, []
    document.say(
        "For each action we grow a set ", math("U"), " of useful trees. Every tree that differs from one of them in a "
        "single subtree goes on the agenda. For the first candidate ", math("c"), " there, we maximise ", math("delta"),
        " subject to ", math("b * (c - u) >= delta"), " for each ", math("u"), " in ", math("U"), ", over beliefs ",
        math("b"), ". If ", math("delta > 0"), ", then ", math("b"), " is a witness, and the best tree there joins ",
        math("U"), ". Otherwise the candidate leaves the agenda.",
    )  # fmt: skip
    for a in range(len(model.actions)) if action is None else [model.actions.find(action)]:
        trials: list[witness.Trial] = []
        found.append(witness.action_set(lesson.dynamics, lesson.previous, lesson.geometry, a, trials.append))
        vectors = dict(zip(found[-1].successors, map(lesson.exact, found[-1].vectors)))
        lines = [
            [
                "start" if candidate is None else math("@ = @", _choice(candidate), lesson.exact(vector)),
                "" if delta is None else math("@", delta),
                math("@", belief) if added else "none",
                math("@ = @", _choice(added), vectors[added]) if added else "",
                str(agenda),
            ]
            for candidate, vector, delta, belief, added, agenda in trials[:rows]
        ]
        document.heading(f"Action {model.actions[a]}")
        document.table(["candidate", math("delta"), "witness", ["joins ", math("U")], "agenda"], lines, len(trials))
        document.say(f"The agenda is empty. Programs solved: {len(trials) - 1}. Useful trees: {len(vectors)}.")
    return lesson.finish(found) if action is None else document
