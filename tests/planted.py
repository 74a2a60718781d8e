"""Plants faults in the float solver on random lopsided models, and counts how `verify` names them.

For a table of the counts: python tests/planted.py ROUNDS [FIRST_SEED]
"""

import random
import sys
from collections import Counter
from fractions import Fraction

import float_solver
import numpy as np
from float_solver import KINDS

import exactpomdp as ep

LOSSES = ("grid", "missing-vectors")
LABELS = ("no-labels", "wrong-action")
MISTAKES = tuple(fault for fault in KINDS if fault not in LOSSES + LABELS)
UNLISTED = ("noise", "faint-noise", "garbage", "entry-of-T", "entry-of-O", "entry-of-R")
GROUPS = {
    "one fault": [(fault,) for fault in KINDS],
    "with wrong labels": [(fault, LABELS[k % 2]) for k, fault in enumerate(MISTAKES + LOSSES)],
    "with lost vectors": [(fault, loss) for fault in MISTAKES for loss in LOSSES],
    "in no list": [(fault,) for fault in UNLISTED] * 3,
}
_ATTEMPTS = 30


def _row(rng, size, peak):
    """Probabilities in hundredths, with most of the weight at one place so that the model has several vectors."""
    row = [0] * size
    for _ in range(20):
        row[peak % size if rng.random() < 0.6 else rng.randrange(size)] += 5
    return " ".join(f"{share / 100:.2f}" for share in row)


def random_model(rng, faults=()):
    """It has what these faults need in order to show, and sometimes has it anyway."""
    has_final = rng.random() < 0.15 or any(fault.startswith("terminal") for fault in faults)
    states, actions = 3 if has_final else rng.choice([2, 3]), rng.choice([2, 3])
    observations = states if "transposed-observation" in faults else rng.choice([2, 3])
    values = "cost" if "cost-sign" in faults or rng.random() < 0.15 else "reward"
    lines = [f"discount: {rng.choice(['0.6', '0.8', '0.9', '0.95'])}", f"values: {values}"]
    lines += [f"states: {states}", f"actions: {actions}", f"observations: {observations}"]
    for a in range(actions):
        lines += [f"T: {a}", *(_row(rng, states, s + a) for s in range(states))]
        lines += [f"O: {a}", *(_row(rng, observations, s) for s in range(states))]
        for s in range(states):
            is_favoured = (s % actions == a) == (values == "reward")
            lines.append(f"R: {a} : {s} : * : * {rng.randint(1, 60) / (10 if is_favoured else -10)}")
    if "reward-zeros" in faults or rng.random() < 0.3:
        lines.append(f"R: {rng.randrange(actions)} : {rng.randrange(2)}")
        lines += [str(rng.choice([0, 0, 3, -2])) for _ in range(states * observations)]
    if has_final:
        lines += ["T: * : 2", "0 0 1", "R: * : 2 : * : * 0"]
    return ep.loads("\n".join(lines))


def with_changed_entry(rng, model, table):
    """The changed model, and the row that was changed."""
    tables = {"T": np.array(model.T), "O": np.array(model.O), "R": np.array(model.r)}
    a, s = rng.randrange(len(model.actions)), rng.randrange(len(model.states))
    if table == "R":
        tables["R"][a, s] += Fraction(rng.choice([-1, 1]) * rng.randint(1, 40), 10)
    else:
        row = tables[table][a, s]
        source = int(row.argmax())
        amount = row[source] * Fraction(rng.randint(1, 10), 10)
        row[source] -= amount
        row[rng.choice([i for i in range(len(row)) if i != source])] += amount
    sizes = {"states": model.states, "actions": model.actions, "observations": model.observations}
    transition, sensor, reward = (tables[name].tolist() for name in "TOR")
    changed = ep.POMDP(**sizes, transition=transition, observation=sensor, reward=reward, discount=model.discount)
    return changed, (table, (model.actions[a],), (model.states[s],))


def _unlisted_output(rng, model, horizon, fault):
    if fault.startswith("entry-of-"):
        changed, row = with_changed_entry(rng, model, fault[-1])
        return float_solver.solve(changed, horizon), row
    vectors, actions = float_solver.solve(model, horizon)
    noise = np.random.default_rng(rng.randrange(10**9)).normal(size=vectors.shape)
    if fault == "garbage":
        is_spoiled = np.array([[rng.random() < 0.5] for _ in vectors])
        return (np.where(is_spoiled, noise * abs(vectors).max(), vectors), actions), None
    return (vectors + noise * (0.05 if fault == "noise" else 2e-5), actions), None


def _is_same_function(first, second):
    return max(ep.largest_gap(first, second).amount, ep.largest_gap(second, first).amount) < 1e-5


def _each_fault_shows(model, horizon, faults, output, pruning):
    for fault in faults:
        others = float_solver.solve(model, horizon, set(faults) - {fault}, **pruning)
        if others[1] == output[1] if fault in LABELS else _is_same_function(others[0], output[0]):
            return False
    return True


def _truly_reproduces(kind, model, horizon, faults, output, pruning):
    """Whether another fault leads to the same output, so that no test could tell the two apart."""
    if kind == "missing-vectors":
        optimal = float_solver.solve(model, horizon)[0]
        return all(abs(optimal - vector).max(axis=1).min() < 1e-6 for vector in output[0])
    losses = [fault for fault in faults if fault in LOSSES]
    for other in (fault for fault in MISTAKES if KINDS[fault] == kind):
        if _is_same_function(float_solver.solve(model, horizon, [other, *losses], **pruning)[0], output[0]):
            return True
    return False


def outcome(faults, seed):
    """How the causes compare with the faults. A twin is another fault that gives the very same output."""
    rng = random.Random(f"{faults} {seed}")
    for _ in range(_ATTEMPTS):
        model, horizon = random_model(rng, faults), rng.choice([2, 3, 3, 4])
        pruning = {"parts": rng.choice([3, 5, 10, 11]), "slack": rng.choice([0.01, 0.03, 0.1])}
        if faults[0] in UNLISTED:
            output, row = _unlisted_output(rng, model, horizon, faults[0])
        else:
            output, row = float_solver.solve(model, horizon, faults, **pruning), None
            if not _each_fault_shows(model, horizon, faults, output, pruning):
                continue
        report = ep.verify(model, output, horizon, time_limit=None, cause_time=600)
        if report.verdict == "fail":
            break
    else:
        return "no model shows it"

    planted = {KINDS[fault] for fault in faults if fault in KINDS}
    named = {cause.kind for cause in report.causes}
    if not all(_truly_reproduces(kind, model, horizon, faults, output, pruning) for kind in named - planted):
        return "false"
    if not named and row in [(lead.table, lead.actions, lead.states) for lead in report.leads]:
        return "right, and the row found"
    if named - planted and not planted & named:
        return "twin only"
    if planted <= named:
        return "right"
    return "one of two" if planted & named else "missing"


def tally(group, seeds):
    return Counter(outcome(faults, (k, seed)) for seed in seeds for k, faults in enumerate(GROUPS[group]))


if __name__ == "__main__":
    rounds, first = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    for name in GROUPS:
        print(f"{name}: {dict(tally(name, range(first, first + rounds)))}", flush=True)
