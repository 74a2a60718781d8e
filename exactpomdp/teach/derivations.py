"""Worked steps for a belief update, a policy tree and a plan graph. All of them take symbolic models too."""

from typing import Any

from exactpomdp.errors import InputError, expect
from exactpomdp.model.graph import PlanGraph, equations
from exactpomdp.model.names import Key, listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.tree import PolicyTree
from exactpomdp.rational import dot, normal
from exactpomdp.teach.document import Document
from exactpomdp.teach.markup import Math, factor, joined, math

ROWS = 12


def check_arguments(model: POMDP, rows: int) -> None:
    expect(model, POMDP, "a POMDP")
    if not isinstance(rows, int) or rows < 1:
        raise InputError(f"rows must be a whole number, at least 1, not {rows}")


def begin(title: str, model: POMDP) -> Document:
    document = Document()
    document.heading(title, 1)
    costs = " Values are rewards, which here are negated costs." if model.values == "cost" else ""
    order = f"Vectors and beliefs list the states in the order {listing(model.states)}. The discount is "
    document.say(order, math("gamma = @", model.discount), "." + costs)
    return document


def _products(terms: list[tuple[Any, ...]]) -> Math:
    return joined(" + ", [joined(" * ", list(map(factor, term))) for term in terms]) if terms else math("0")


def explain_update(model: POMDP, belief: Any, action: Key, observation: Key, *, rows: int = ROWS) -> Document:
    check_arguments(model, rows)
    before, after = model.belief(belief), model.update(belief, action, observation)
    a, o = model.actions.find(action), model.observations.find(observation)
    predicted, chance = model.predict(before, a), model.observation_probability(before, a, o)
    states = [t for t, p in enumerate(predicted) if p != 0]
    document = begin(f"The belief after {model.actions[a]} and {model.observations[o]}", model)
    document.say("We start from ", math("b = @", before), ".")
    document.heading("Predict the next state")
    document.say(math("Pr(s' | b, a) = sum_s b(s) T(s' | s, a)"))
    flows = {t: [(p, row[t]) for p, row in zip(before, model.T[a]) if p != 0 and row[t] != 0] for t in states[:rows]}
    lines = ([model.states[t], math("@ = @", _products(terms), predicted[t])] for t, terms in flows.items())
    document.table(["state", math("Pr(s' | b, a)")], lines, len(states))
    document.heading("Weigh by the observation")
    weights = [normal(p * row[o]) for p, row in zip(predicted, model.O[a])]
    lines = ([model.states[t], math("@ = @", _products([(predicted[t], model.O[a][t][o])]), weights[t])] for t in flows)
    document.table(["state", math("Pr(s' | b, a) O(o | s', a)")], lines, len(states))
    document.heading("Normalise")
    total = _products([(w,) for w in weights if w != 0])
    document.say(
        "The weights add up to the observation's probability: ", math("Pr(o | b, a) = @ = @", total, chance), "."
    )
    document.say("Dividing by it gives ", math("b' = @", after), ".")
    return document


def explain_tree(model: POMDP, tree: PolicyTree, *, belief: Any = None, rows: int = ROWS) -> Document:
    """Each distinct subtree's vector, term by term, from the leaves up. A long one keeps the top `rows`."""
    check_arguments(model, rows)
    expect(tree, PolicyTree, "a policy tree, as from solution.tree()")
    vectors = tree.vectors(model)
    document = begin(f"The vector of a policy tree of depth {tree.depth}", model)
    document.say(
        "A tree with root action ", math("a"), " and a subtree for each observation ", math("o"), " has the vector ",
        math("alpha(s) = r(s, a) + gamma sum_{s',o} T(s' | s, a) O(o | s', a) alpha_o(s')"), ".",
    )  # fmt: skip
    numbers: dict[PolicyTree, int] = {}
    for node in tree.nodes():
        numbers.setdefault(node, len(numbers) + 1)
    if len(numbers) > rows:
        document.say(f"(The lowest {len(numbers) - rows:,} of {len(numbers):,} subtrees are not shown.)")
    for node, k in list(numbers.items())[-rows:]:
        vector, name = vectors[id(node)], f"alpha_{{{k}}}"
        if node.action is None:
            document.say(f"Tree {k} takes no step and is worth its terminal vector, ", math(f"{name} = @", vector), ".")
            continue
        a, subtrees = model.actions.find(node.action), node.subtrees(model)
        then = [f"tree {numbers[subtree]} on {o}" for o, subtree in zip(model.observations, subtrees)]
        document.heading(f"Tree {k}: {model.actions[a]}" + (f", then {listing(then, 4)}" if then else ""))
        if not subtrees:
            document.say("With one step left, only the reward counts: ", math(f"{name} = @", vector), ".")
            continue
        lines = []
        for s, state in enumerate(model.states[:rows]):
            terms = [
                (p, q, vectors[id(subtrees[o])][t])
                for t, p in model.transition_rows[a][s]
                for o, q in model.observation_rows[a][t]
            ]
            lines.append(
                [state, math("@ + @ * [@] = @", model.r[a][s], factor(model.discount), _products(terms), vector[s])]
            )
        document.table(["state", math(f"{name}(s)")], lines, len(model.states))
        document.say("So ", math(f"{name} = @", vector), ".")
    b = model.belief(belief)
    document.say(
        "At the belief ",
        math("b = @", b),
        " the whole tree is worth ",
        math("b * alpha = @", dot(b, vectors[id(tree)])),
        ".",
    )
    return document


def explain_graph(graph: PlanGraph, *, rows: int = 2 * ROWS) -> Document:
    """The linear system that evaluates a plan graph, and its solution."""
    expect(graph, PlanGraph, "a plan graph, as from solution.graph")
    check_arguments(graph.model, rows)
    model, size = graph.model, len(graph.model.states)
    document = begin(f"The value of a plan graph of {len(graph)} nodes", model)
    lines = (
        [
            math(f"v_{{{n}}}"),
            graph.names[n],
            model.actions[a],
            *("-" if m is None else graph.names[m] for m in after[:6]),
        ]
        for n, (a, after) in enumerate(graph.nodes[:rows])
    )
    document.table(["vector", "node", "action", *(f"on {o}" for o in model.observations[:6])], lines, len(graph))
    document.heading("The linear system")
    document.say(
        "Each node and state gives one equation, ",
        math("v_n(s) = r(s, a_n) + gamma sum_{s',o} T(s' | s, a_n) O(o | s', a_n) v_{next(n, o)}(s')"),
        ". Below, states are numbered from 0.",
    )

    def unknown(j: int) -> Math:
        return math(f"v_{{{j // size}}}({j % size})")

    constants, coefficients = equations(model, graph.nodes)
    system = []
    for j, (constant, row) in enumerate(zip(constants[:rows], coefficients)):
        terms = [math("@", constant), *(math("@ @", factor(normal(m)), unknown(k)) for k, m in sorted(row.items()))]
        system.append([graph.names[j // size], model.states[j % size], math("@ = @", unknown(j), joined(" + ", terms))])
    document.table(["node", "state", "equation"], system, len(constants))
    document.heading("Its solution")
    solved = ([graph.names[n], math(f"v_{{{n}}} = @", vector)] for n, vector in enumerate(graph.vectors[:rows]))
    document.table(["node", "value in each state"], solved, len(graph))
    if graph.start is not None or not model.parameters:
        first = graph.names[graph.first_node()]
        document.say(
            "From the belief ",
            math("@", model.start),
            f", starting at node {first}, it is worth ",
            math("@", graph.value()),
            ".",
        )
    return document
