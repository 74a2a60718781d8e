"""pomdp-solve's `.pg` files: a node, its action, and its successor for each observation."""

from collections.abc import Sequence

from exactpomdp.errors import FormatError, InputError, expect
from exactpomdp.formats.alpha import content_lines
from exactpomdp.formats.files import FilePath, located, read_text, write_atomically
from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import clip
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution

_NO_SUCCESSOR = ("-", "X", "x")
_NO_CONTROLLER = (
    "so the file is no controller. pomdp-solve's entries point into the previous epoch, and form a graph "
    "only once it has converged: use the .alpha file of a finite-horizon run"
)


def parse_pg(text: str, model: POMDP, source: str = "") -> PlanGraph:
    lines = list(content_lines(text))
    if not lines:
        raise FormatError("the file holds no nodes", source, kind="empty")
    nodes: dict[int, tuple[int, list[int | None]]] = {}
    for number, words in lines:
        with located(source, number):
            for k, word in enumerate(words):
                if not ((word.isdecimal() and len(word) <= 9) or (k > 1 and word in _NO_SUCCESSOR)):
                    raise InputError(f"expected an index, not {clip(word)}")
            if len(words) != 2 + len(model.observations):
                wanted = f"a node, an action and {len(model.observations)} successors"
                raise InputError(f"expected {wanted}, but the line has {len(words)} entries")
            n, a = int(words[0]), model.actions.find(int(words[1]))
            if n in nodes or n >= len(lines):
                raise InputError(f"node {n} is out of place: number the nodes from 0 to {len(lines) - 1}, once each")
            successors = [None if word in _NO_SUCCESSOR else int(word) for word in words[2:]]
            for name, m, rows in zip(model.observations, successors, model.joint[a]):
                if m is None and any(rows):
                    raise InputError(f"observation {name} can occur but has no successor, {_NO_CONTROLLER}")
                if m is not None and m >= len(lines):
                    raise InputError(f"there is no node {m}, {_NO_CONTROLLER}")
            nodes[n] = a, successors
    with located(source):
        return PlanGraph(model, [nodes[n] for n in range(len(lines))])


def read_pg(path: FilePath, model: POMDP) -> PlanGraph:
    """Read the file as a controller: its entries are taken to be nodes of the same file."""
    return parse_pg(read_text(path), model, str(path))


def write_pg(source: PlanGraph | FiniteSolution | InfiniteSolution, path: FilePath) -> None:
    """A controller, or a finite solution's last stage, whose entries index the stage before it."""
    expect(source, PlanGraph | FiniteSolution | InfiniteSolution, "a plan graph or a POMDP's solution")
    nodes: Sequence[tuple[int, Sequence[int | None]]]
    if isinstance(source, FiniteSolution):
        nodes = [plans[0] for plans in source.stage.plans if plans]
    else:
        nodes = (source if isinstance(source, PlanGraph) else source.graph).nodes
    lines = [
        f"{n} {a}  " + "".join(f"{m} " if any(rows) else "- " for m, rows in zip(after, source.model.joint[a]))
        for n, (a, after) in enumerate(nodes)
    ]
    write_atomically(path, "".join(line + "\n" for line in lines))
