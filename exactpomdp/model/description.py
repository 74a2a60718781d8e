"""A model as a short document, for the terminal and for notebooks."""

from fractions import Fraction

from exactpomdp.model.base import Model
from exactpomdp.model.names import Names, listing
from exactpomdp.model.purposes import reward_model_names
from exactpomdp.model.rewards import Table
from exactpomdp.rational import Row, brief, pretty
from exactpomdp.render.document import Document

SHOWN_ROWS = 20


def value_word(model: Model) -> str:
    """A model of costs is spoken of in costs, and one with a goal in chances unless it has costs."""
    if model.has_chance_goal:
        return "chance"
    return "cost" if model.has_costs else "value"


def as_spoken(model: Model, value: Fraction) -> Fraction:
    return -value if model.has_costs else value


def _row(row: Row, names: Names) -> str:
    return listing([f"{names[i]} {brief(p)}" for i, p in row], 4)


def _objective_facts(model: Model) -> list[list[str]]:
    def names(states: frozenset[int]) -> str:
        return listing([model.states[s] for s in sorted(states)], 12)

    given, goal = model.specification, model.goal
    if goal is not None:
        aim = "the least expected cost" if goal.is_cost else "the largest chance"
        facts = [["goal", f"{aim} of reaching {names(goal.reached)}"]]
        if goal.avoided:
            facts.append(["avoiding", names(goal.avoided)])
    elif given.has_objective:
        facts = [["discount", pretty(model.discount)]]
    else:
        facts = [["objective", "none yet"]]
    if given.labels:
        sizes = [f"{label} ({len(states):,})" for label, states in given.labels.items()]
        facts.append([f"labels ({len(sizes)})", listing(sizes, 12)])
    if given.reward_models:
        facts.append([f"reward models ({len(given.reward_models)})", reward_model_names(given)])
    return facts


def describe_model(model: Model, sensor: Table | None) -> Document:
    """`sensor` holds a POMDP's rows of O, and is None for an MDP."""
    observations = model.specification.observations
    header = ["state", model.values, "next state"]
    kinds = [model.states, model.actions]
    if sensor is not None:
        header.append("observation on arriving here")
        kinds.append(observations)

    document = Document()
    facts = [[f"{names.kind}s ({len(names)})", listing(names, 12)] for names in kinds]
    facts += [*_objective_facts(model), ["start", model.describe(model.start, 8)]]
    if model.final_states:
        facts.append(["final states", listing(model.final_states, 12)])
    labels = list(dict.fromkeys(model.specification.seen or ()))
    if sensor is not None and len(labels) > 1:
        facts.append([f"first sights ({len(labels)})", listing(labels, 12)])
    document.table([type(model).__name__, ""], facts)

    for a, action in enumerate(model.actions[:SHOWN_ROWS]):
        lines = []
        for s, state in enumerate(model.states[:SHOWN_ROWS]):
            line = [state, pretty(as_spoken(model, model.r[a][s])), _row(model.transition_rows[a][s], model.states)]
            if a not in model.offers(s):
                line = [state, "", "not offered"]
            if sensor is not None:
                line.append(_row(sensor[a][s], observations))
            lines.append(line)
        document.heading(f"Action {action}")
        document.table(header, lines, len(model.states))
    if len(model.actions) > SHOWN_ROWS:
        document.say(f"({len(model.actions) - SHOWN_ROWS:,} more actions are not shown.)")

    if model.adjustments:
        document.heading("Rows divided by their sums")
        changes = [[change.row, pretty(change.sum)] for change in model.adjustments[:SHOWN_ROWS]]
        document.table(["row", "sum as written"], changes, len(model.adjustments))
    return document
