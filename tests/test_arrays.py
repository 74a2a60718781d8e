"""NumPy's matrices, SciPy's sparse matrices and Boolean arrays are read like plain arrays."""

from fractions import Fraction as F

import numpy as np
import pytest
from scipy import sparse

import exactpomdp as ep
from exactpomdp import testing

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
KINDS = pytest.mark.parametrize("matrix", [np.matrix, sparse.csr_matrix, sparse.coo_matrix, sparse.csc_array])
TIGER = ep.examples.tiger()
ARRAYS = testing.to_arrays(TIGER)
NAMES = {"states": TIGER.states, "actions": TIGER.actions, "observations": TIGER.observations, "discount": 1}


@KINDS
@pytest.mark.parametrize("build", [ep.POMDP, ep.POMDP.from_floats])
def test_models(matrix, build):
    tables = {"transition": list(map(matrix, ARRAYS.T)), "observation": list(map(matrix, ARRAYS.O))}
    assert build(**NAMES, **tables, reward=matrix(ARRAYS.R), start=matrix([[0.5, 0.5]])) == TIGER
    assert build(**NAMES, **tables, reward=[matrix(rewards[:, None]) for rewards in ARRAYS.R]) == TIGER
    axes = {"transition_axes": "a s s'", "observation_axes": "a s' o", "reward_axes": "s a"}
    assert ep.POMDP.from_floats(**NAMES, **tables, **axes, reward=matrix(ARRAYS.R.T)) == TIGER


@KINDS
def test_outputs_and_beliefs(matrix):
    rows, columns = [matrix(r[None, :]) for r in ARRAYS.R], [matrix(r[:, None]) for r in ARRAYS.R]
    for output in (matrix(ARRAYS.R), rows, columns, (matrix(ARRAYS.R), [0, 1, 2]), list(zip(rows, range(3)))):
        assert ep.verify(TIGER, output, 1, tolerance=0).passed
    assert ep.verify(TIGER, tuple(rows[1:]), 1, cause_time=0).below.amount == 44
    assert ep.verify(TIGER, lambda b: matrix(ARRAYS.R @ b[:, None]), 1).passed
    assert ep.verify(TIGER, [10.0, -1.0], 1, beliefs=matrix([[1, 0], [0.5, 0.5]])).passed
    assert ep.solve(TIGER, 1, terminal=matrix([[1, 1]])).value(matrix([[0.5], [0.5]])) == 0
    testing.assert_belief_update(TIGER, None, 0, 0, matrix([[0.85, 0.15]]))


def test_a_matrix_of_one_entry_is_a_value():
    assert ep.verify(TIGER, lambda b: (np.matrix(b) * np.matrix(ARRAYS.R).T).max(axis=1), 1).passed


def test_booleans_are_zeros_and_ones():
    flags = np.eye(2, dtype=bool)
    model = ep.POMDP.from_floats(
        states=2,
        actions=2,
        observations=2,
        transition=flags,
        observation=flags,
        reward=flags,
        discount=1,
        start=flags[0],
    )
    assert (model.T[1], model.r, model.start) == (((1, 0), (0, 1)), ((1, 0), (0, 1)), (1, 0))
    assert {type(x) for x in model.r[0]} == {F}
    assert ep.verify(model, flags, 1, tolerance=0).passed
