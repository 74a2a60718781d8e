"""The prover's certificates pass the kernel, and `check` ties a certificate to a given model."""

import json

import naive
import pytest
from helpers import CORPUS, needs_corpus, run_kernel
from kernel_helpers import SUITE, paths, valid

import exactpomdp as ep
from exactpomdp.checker import check
from exactpomdp.testing import cases


def heavy_rows():
    return ep.loads(cases()[0].text.replace("0.6 0.3 0.1", "0.6 0.3 0.100009"), as_written=True)


def altered_tiger(**changes):
    tiger = ep.examples.tiger()
    names = {"states": list(tiger.states), "actions": list(tiger.actions), "observations": list(tiger.observations)}
    numbers = {"transition": tiger.T, "observation": tiger.O, "reward": tiger.r, "discount": 1}
    return ep.POMDP(**(names | numbers | changes))


@pytest.mark.parametrize(
    "solve",
    [
        lambda: ep.solve(ep.examples.tiger(), 0),
        lambda: ep.solve(ep.examples.tiger(), 2, method="exhaustive"),
        lambda: ep.solve(ep.examples.tiger(discount=0), 2),
        lambda: ep.solve(SUITE["square"].with_discount(0)),
        lambda: ep.solve(SUITE["square"], 2, method="witness", terminal=[[1, 0, 0], [0, 2, 0], [0, 0, 0]]),
        lambda: ep.solve(ep.examples.crying_baby("1e-1500"), 5),
        lambda: ep.solve(heavy_rows(), epsilon=1),
    ],
)
def test_unusual_solutions_are_certified(solve, tmp_path):
    solution = solve()
    ep.write_certificate(solution, tmp_path / "c.json", floats=False)
    assert json.loads((tmp_path / "c.json").read_text()) == ep.certificate(solution, floats=False)
    assert check(tmp_path / "c.json", solution.model).passed


def test_two_state_certificates_are_linear_in_the_vectors():
    solution = ep.solve(ep.examples.tiger(discount="19/20"), 25)
    assert len(list(paths(ep.certificate(solution)["claims"][0]["proof"]))) < 17 * sum(solution.sizes)


@needs_corpus()
def test_a_large_sparse_model_is_certified(tmp_path):
    model = ep.load(CORPUS / "models" / "tag_avoid.pomdp")
    ep.write_certificate(ep.solve(model, 1), tmp_path / "c.json")
    best_reward = max(naive.dot(model.start, rewards) for rewards in model.r)
    assert f"The optimal value at the start belief is {best_reward}." in run_kernel(tmp_path / "c.json").stdout
    assert check(tmp_path / "c.json", model).passed
    assert not {"T", "O"} & vars(model).keys()  # the dense tables were never formed


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (ep.examples.tiger("0.8"), "O[0][0][0] is 17/20, not 4/5"),
        (ep.examples.tiger(discount="1/2"), "discount is 1, not 1/2"),
        (ep.examples.tiger().with_start("tiger-right"), "start[0] is 1/2, not 0"),
        (altered_tiger(transition=[[[1, 0], [1, 0]], "uniform", "uniform"]), "T[0][1][0] is 0, not 1"),
        (altered_tiger(reward=[[-1, -1], [-100, 10], [10, 0]]), "r[2][1] is -100, not 0"),
        (altered_tiger(actions=["listen", "open-right", "open-left"]), "actions have other names"),
        (altered_tiger(observations=["a", "b"]), "observations have other names"),
        (ep.examples.crying_baby(), "states have other names"),
    ],
)
def test_the_certificate_must_be_about_the_given_model(version, other, cause):
    assert check(valid("finite", version), altered_tiger()).passed
    assert cause in check(valid("finite", version), other).failure
