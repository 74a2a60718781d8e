"""Worked steps for one backup, as the solvers' own routines carry it out."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import islice, product
from typing import Any, NamedTuple

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.geometry import Geometry, Pruning
from exactpomdp.model.names import Key, listing
from exactpomdp.model.objective import read_finite
from exactpomdp.model.pomdp import POMDP, require_numeric_pomdp
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import IntVector, Vector
from exactpomdp.render.document import Cell, Document
from exactpomdp.render.markup import MAX_ENTRIES, Math, factor, joined, math
from exactpomdp.solvers.exact import finite, incremental, witness
from exactpomdp.solvers.exact.backup import ActionSet, Branch, pool, sums
from exactpomdp.solving import Progress
from exactpomdp.teach.derivations import ROWS, begin, check_arguments, sentence
from exactpomdp.values.stage import Stage


class _Candidate(NamedTuple):
    label: Cell
    vector: IntVector


def _alpha(i: int) -> Math:
    return math(f"alpha_{{{i}}}")


def _choice(successors: Sequence[int]) -> Math:
    if len(successors) > MAX_ENTRIES:  # the middle is shown as dots
        successors = [*successors[:MAX_ENTRIES], successors[-1]]
    return math("[@]", joined(", ", list(map(_alpha, successors))))


class _Lesson:
    """A document that opens with the previous stage."""

    def __init__(self, title: str, model: POMDP, horizon: int, terminal: Any, rows: int, progress: Progress) -> None:
        check_arguments(model, rows)
        require_numeric_pomdp(model, "a backup")
        objective = read_finite(model, horizon, terminal)
        if objective.horizon < 1:
            raise InputError("a backup needs a horizon of at least 1")
        self.model = model
        self.horizon = horizon
        self.rows = rows
        self.geometry = Geometry()
        stages = [finite.first_stage(objective, self.geometry)]
        for stage in finite.later_stages(model.dynamics, stages[0], horizon - 1, self.geometry):
            stages.append(stage)
            if progress:
                progress(finite.progress_message(stages, horizon))
        self.previous = stages[-1]
        self.denominator = model.dynamics.growth * self.previous.denominator
        self.document = begin(f"{title} from horizon {horizon - 1} to {horizon}", model)
        self.list_stage(self.previous, horizon - 1, _alpha)
        self.document.say(
            "A new tree takes one action, and then one of these for each observation. We write its choices in "
            f"brackets, in the order {listing(model.observations)}."
        )

    def list_stage(self, stage: Stage, horizon: int, label: Callable[[int], Cell]) -> None:
        lines: list[list[Cell]] = []
        for i, (vector, tied) in enumerate(zip(stage[: self.rows], stage.plans)):
            actions = " or ".join(self.model.actions[plan.action] for plan in tied)
            lines.append([label(i), math("@", vector), actions or "none"])
        self.document.heading(f"The vectors of horizon {horizon}")
        self.document.table(["", "vector", "first action"], lines, len(stage))

    def exact(self, vector: IntVector) -> Vector:
        checkpoint()
        return tuple(Fraction(x, self.denominator) for x in vector)

    def sift(self, kept: Sequence[_Candidate], candidates: Iterable[_Candidate], total: int) -> None:
        """A table of the first candidates, with the reason that each is or is not among `kept`."""
        shown = list(islice(candidates, self.rows))
        pruning = Pruning(tuple(self.exact(vector) for _, vector in (*kept, *shown)), tuple(range(len(kept))))
        lines: list[list[Cell]] = []
        for i, candidate in enumerate(shown, len(kept)):
            checkpoint()
            reason: Cell
            if candidate not in kept:
                reason = _why_it_goes(pruning, i)
            elif len(kept) > 1:
                reason = ["stays: best at ", math("b = @", pruning.witness(kept.index(candidate)))]
            else:
                reason = "stays"
            lines.append([candidate.label, math("@", pruning.given[i]), reason])
        self.document.table(["from", "vector", "verdict"], lines, total)

    def finish(self, action_sets: Sequence[ActionSet]) -> Document:
        stage = pool(action_sets, self.denominator, self.geometry)
        vectors = {}
        for a, found in enumerate(action_sets):
            for vector, successors in zip(found.vectors, found.successors):
                vectors[Plan(a, successors)] = vector

        def candidate(plan: Plan) -> _Candidate:
            checkpoint()
            return _Candidate([self.model.actions[plan.action] + " ", _choice(plan.successors)], vectors[plan])

        self.document.heading("Pool the actions and prune")
        self.sift([candidate(tied[0]) for tied in stage.plans], map(candidate, vectors), len(vectors))
        self.list_stage(stage, self.horizon, str)
        line = self.model.line
        if line is not None and (later_pieces := stage.pieces(line)[1:]):
            ends = joined(", ", [math("@", piece.low) for piece in later_pieces], 12)
            first = self.model.states[line[0]]
            self.document.say(f"The best vector changes where the probability of {first} is ", ends, ".")
        return self.document


def _why_it_goes(pruning: Pruning, i: int) -> Cell:
    if pruning.given[i] in pruning.vectors:
        return "goes: a repeat"
    terms = []
    for k, weight in pruning.mixture(i).items():
        terms.append(math("@", pruning.given[k]) if weight == 1 else math("@ @", factor(weight), pruning.given[k]))
    return ["goes: at most ", joined(" + ", terms, 4)]


def explain_backup(
    model: POMDP, horizon: int, *, terminal: Any = None, rows: int = ROWS, progress: Progress = None
) -> Document:
    """Projections, cross-sums and pruning, with a witness belief or a dominating mixture for each vector."""
    lesson = _Lesson("One backup", model, horizon, terminal, rows, progress)
    document, dynamics, previous = lesson.document, model.dynamics, lesson.previous
    document.say(
        "Through an action and an observation, a vector projects to ",
        math("g(s) = gamma sum_{s'} T(s' | s, a) O(o | s', a) alpha(s')"),
        ". A tree's vector is the reward plus one projection for each observation. "
        "A vector stays if it is strictly best at some belief; if not, a mixture of others is at least as large.",
    )
    # The backup itself comes first: if it is out of reach, no time should go to its explanation.
    table = incremental.useful_branches(dynamics, previous, lesson.geometry)
    rewards = [dynamics.reward_vector(a, previous.denominator) for a in dynamics.actions]
    action_sets = [incremental.action_set(rewards[a], table[a], lesson.geometry) for a in dynamics.actions]
    for a in dynamics.actions:
        document.heading(f"Action {model.actions[a]}")
        document.say("The reward is ", math("r = @", model.completed_r[a]), ".")
        is_ending = model.offered is None and model.ending_observations[a] == model.possible_observations[a]
        if is_ending and not any(any(previous.columns[s]) for s in model.final_indices):
            document.say("This action ends the run, so its reward is its only vector.")
            continue
        _projections(lesson, table[a])
        _cross_sums(lesson, rewards[a], table[a], action_sets[a])
    return lesson.finish(action_sets)


def _projections(lesson: _Lesson, branches: Sequence[Branch]) -> None:
    size = len(lesson.model.states)
    for name, branch in zip(lesson.model.observations[: lesson.rows], branches):
        every = branch.projection.widened(branch.projection.shares(lesson.previous.columns), size)
        kept = [_Candidate(_alpha(i), every[i]) for i in branch.successors]
        lesson.document.say(f"Projections through {name}:")
        lesson.sift(kept, (_Candidate(_alpha(i), vector) for i, vector in enumerate(every)), len(every))
    if len(branches) > lesson.rows:
        lesson.document.say(
            f"(The projections through {len(branches) - lesson.rows:,} more observations are not shown.)"
        )


def _cross_sums(lesson: _Lesson, reward: IntVector, branches: Sequence[Branch], whole: ActionSet) -> None:
    """A table for each observation that adds a choice, up to `rows` of them, and always one for the last."""
    last = len(branches) - 1
    contested = [o for o in range(1, last) if len(branches[o].shares) > 1]
    options = [{successor: k for k, successor in enumerate(branch.successors)} for branch in branches]

    def survivors(count: int) -> list[tuple[int, ...]]:
        """The choices for the first observations that are best somewhere: those that begin a final survivor."""
        beginnings = {successors[:count] for successors in whole.successors}
        return sorted(tuple(place[j] for place, j in zip(options, beginning)) for beginning in beginnings)

    def candidates(choices: Sequence[tuple[int, ...]]) -> list[_Candidate]:
        vectors = sums(reward, branches[: len(choices[0])], list(zip(*choices)))
        labels = [_choice([branch.successors[k] for branch, k in zip(branches, choice)]) for choice in choices]
        return list(map(_Candidate, labels, vectors))

    for o in [*contested[: lesson.rows], last]:
        if o == last and len(contested) > lesson.rows:
            lesson.document.say(f"({len(contested) - lesson.rows:,} more cross-sums are not shown.)")
        before, added = survivors(o), range(len(branches[o].shares))
        extended = [(*choice, k) for choice, k in islice(product(before, added), lesson.rows)]
        lesson.document.say(f"The reward plus the cross-sum up to {lesson.model.observations[o]}:")
        lesson.sift(candidates(survivors(o + 1)), candidates(extended), len(before) * len(added))


def explain_witness(
    model: POMDP,
    horizon: int,
    *,
    action: Key | None = None,
    terminal: Any = None,
    rows: int = 2 * ROWS,
    progress: Progress = None,
) -> Document:
    """A run of the witness algorithm with its agenda and programs, for one action or for all."""
    lesson = _Lesson("The witness algorithm", model, horizon, terminal, rows, progress)
    document, action_sets = lesson.document, []
    document.say(
        *sentence(
            "For each action we grow a set $U$ of useful trees. Every tree that differs from one of them in a "
            "single subtree goes on the agenda. For the first candidate $c$ there, we maximise $delta$ "
            "subject to $b * (c - u) >= delta$ for each $u$ in $U$, over beliefs $b$. If $delta > 0$, then $b$ "
            "is a witness, and the best tree there joins $U$. Otherwise the candidate leaves the agenda."
        )
    )
    for a in range(len(model.actions)) if action is None else [model.actions.find(action)]:
        trials: list[witness.Trial] = []
        useful = witness.action_set(model.dynamics, lesson.previous, lesson.geometry, a, trials.append)
        action_sets.append(useful)
        header: list[Cell] = ["candidate", math("delta"), "witness", ["joins ", math("U")], "agenda"]
        document.heading(f"Action {model.actions[a]}")
        document.table(header, [_trial_row(lesson, trial) for trial in trials[:rows]], len(trials))
        document.say(f"The agenda is empty. Programs solved: {len(trials) - 1}. Useful trees: {len(useful.vectors)}.")
    return lesson.finish(action_sets) if action is None else document


def _trial_row(lesson: _Lesson, trial: witness.Trial) -> list[Cell]:
    def shown(tree: witness.Tree) -> Math:
        return math("@ = @", _choice(tree.successors), lesson.exact(tree.vector))

    return [
        "start" if trial.candidate is None else shown(trial.candidate),
        "" if trial.delta is None else math("@", trial.delta),
        "none" if trial.added is None else math("@", trial.belief),
        "" if trial.added is None else shown(trial.added),
        str(trial.agenda),
    ]
