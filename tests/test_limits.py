"""Each stated limit refuses by name. The limits are lowered here, so that small input passes them."""

import pytest

import exactpomdp as ep

TIGER = ep.examples.tiger("13/20", "3/4")


def compare():
    return ep.compare(ep.examples.counting_controller(TIGER, 4), ep.solve(TIGER))


@pytest.mark.parametrize(
    ("limit", "error", "work"),
    [
        ("provers.claims.MAX_PRODUCTS", ep.LimitError, lambda: ep.certificate(ep.solve(TIGER, 1))),
        ("rational.sequences.MAX_CELLS", ep.LimitError, lambda: ep.examples.tiger().T),
        ("solvers.comparison.MAX_PAIRS", ep.LimitError, compare),
        ("solvers.exact.recursion.MAX_STORED_BITS", ep.LimitError, lambda: ep.value(TIGER, horizon=4)),
        ("symbolic.MAX_ENTRIES", ep.LimitError, lambda: ep.symbolic.q_values(TIGER, horizon=2)),
        ("render.diagram.MAX_DRAWN_EDGES", ep.LimitError, lambda: ep.teach.draw_policy(ep.solve(TIGER, 2)).render()),
        ("formats.stored.MAX_DIGITS", ep.LimitError, lambda: ep.save_solution(ep.solve(TIGER, 1), "s.json")),
        ("formats.overlays.MAX_CELLS_WRITTEN", ep.FormatError, lambda: ep.loads(ep.dumps(TIGER))),
        ("files.MAX_BYTES", ep.FormatError, lambda: ep.load("m.POMDP")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_work_past_a_limit_is_refused(limit, error, work, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    ep.save(TIGER, "m.POMDP")
    work()
    monkeypatch.setattr(f"exactpomdp.{limit}", 2)
    with pytest.raises(error, match="limit of"):
        work()


def test_a_greedy_policy_past_its_limit_keeps_the_verdict(monkeypatch):
    monkeypatch.setattr("exactpomdp.verification.greedy.MAX_BELIEFS", 1)
    report = ep.verify(TIGER, ep.solve(TIGER, 1), 1, greedy=3)
    assert (report.verdict, report.policy, "limit of 1 beliefs" in str(report)) == ("pass", None, True)
