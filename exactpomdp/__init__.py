"""Solve POMDPs in exact rational arithmetic, prove the answers, and verify other solvers.

`checker`, `teach` and `testing` are subpackages. Nothing heavy is imported until it is needed.
"""

import importlib
from typing import Any

from exactpomdp.certify import certificate, write_certificate
from exactpomdp.errors import (
    ExactPOMDPError,
    FormatError,
    ImpossibleObservationError,
    InputError,
    LimitError,
    NotExactError,
    UndecidableError,
)
from exactpomdp.formats.alpha import read_alpha, write_alpha
from exactpomdp.formats.pg import read_pg, write_pg
from exactpomdp.formats.pomdp_reader import load, load_mdp, loads
from exactpomdp.formats.pomdp_writer import dumps, save
from exactpomdp.formats.stored import load_solution, save_solution
from exactpomdp.geometry import largest_gap, prune
from exactpomdp.model import examples
from exactpomdp.model.display import Displayable
from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.mdp import MDP
from exactpomdp.model.policy import simulate
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.tree import PolicyTree
from exactpomdp.rational import text as to_text
from exactpomdp.solvers import mdp, symbolic
from exactpomdp.solvers.comparison import compare
from exactpomdp.solvers.dispatch import exhaustive, solve
from exactpomdp.solvers.mdp import MDPSolution, blind_bound, qmdp_bound
from exactpomdp.solvers.recursion import value
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution, Interrupted
from exactpomdp.verification.report import Report
from exactpomdp.verification.verify import verify

__version__ = "0.1.0"
__all__ = [
    "MDP",
    "POMDP",
    "ExactPOMDPError",
    "FiniteSolution",
    "FormatError",
    "ImpossibleObservationError",
    "InfiniteSolution",
    "InputError",
    "Interrupted",
    "LimitError",
    "MDPSolution",
    "NotExactError",
    "PlanGraph",
    "PolicyTree",
    "Report",
    "UndecidableError",
    "blind_bound",
    "certificate",
    "compare",
    "dumps",
    "examples",
    "exhaustive",
    "largest_gap",
    "load",
    "load_mdp",
    "load_solution",
    "loads",
    "mdp",
    "prune",
    "qmdp_bound",
    "read_alpha",
    "read_pg",
    "save",
    "save_solution",
    "simulate",
    "solve",
    "symbolic",
    "to_text",
    "value",
    "verify",
    "write_alpha",
    "write_certificate",
    "write_pg",
]

Displayable.renderer = lambda item: importlib.import_module("exactpomdp.teach.summaries").mimebundle(item)


def __getattr__(name: str) -> Any:
    if name in ("checker", "teach", "testing"):
        return importlib.import_module(f"exactpomdp.{name}")
    raise AttributeError(f"module 'exactpomdp' has no attribute {name!r}")
