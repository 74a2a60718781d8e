from exactpomdp.formats.pomdp_reader import load
from exactpomdp.model import examples
from exactpomdp.solvers.dispatch import exhaustive, solve
from exactpomdp.solvers.recursion import value
