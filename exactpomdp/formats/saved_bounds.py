"""The files of `bounds --output`. The JSON has a short head and then the certificate, from which a run can go on."""

import json
from typing import NamedTuple

from exactpomdp.formats.alpha import vectors_text
from exactpomdp.rational import Bounds, total
from exactpomdp.values.proved_bounds import ProvedBounds

FORMAT = "exactpomdp-bounds"
VERSION = 1
_CERTIFICATE = ',"certificate":'


class Head(NamedTuple):
    problem: str  # a digest of the model and the horizon
    bounds: Bounds


def bounds_text(result: ProvedBounds, problem: str, certificate: str) -> str:
    head = {"format": FORMAT, "version": VERSION, "problem": problem, **result.to_json()}
    del head["history"]
    return json.dumps(head, separators=(",", ":")).removesuffix("}") + _CERTIFICATE + certificate.rstrip() + "}\n"


def read_head(text: str) -> Head:
    """Of a file that is known to be as we wrote it."""
    fields = json.loads(text.partition(_CERTIFICATE)[0] + "}")
    return Head(fields["problem"], Bounds(total(fields["lower"]), total(fields["upper"])))


def bounds_alpha_text(result: ProvedBounds) -> str:
    """A vector for each node of the graph, which earns at least that from every state."""
    return vectors_text(result.node_vectors, [plan.action for plan in result.graph.nodes], is_exact=False)
