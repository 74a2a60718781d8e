"""The certificate behind a verdict on a total: the exact solution, or bounds at the start and at the first failure."""

from dataclasses import replace

from exactpomdp import clock
from exactpomdp.model.belief import Belief
from exactpomdp.provers.claims import Claim, certificate_of, listed, solution_claims
from exactpomdp.provers.total_claims import total_claims
from exactpomdp.rational import Bounds
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.values.total_proofs import TotalProofs
from exactpomdp.verification.judging import Trial
from exactpomdp.verification.report import Report
from exactpomdp.verification.totals.oracle import TotalOracle

_SECONDS_FOR_A_PROOF = 5.0
_NO_PROOFS = TotalProofs(None, None)


def with_total_certificate(trial: Trial, oracle: TotalOracle) -> Report:
    reference, report, model = trial.reference, trial.report, oracle.problem.model
    if reference.solution is not None:
        with clock.unlimited():
            return replace(report, certificate=listed(certificate_of(model, solution_claims(reference.solution))))

    start = oracle.problem.start
    failed = [Belief.of(failure.belief) for failure in report.failures[:1]]
    claims, is_wider = list[Claim](), False
    for belief in dict.fromkeys([start, *failed]):
        reported = reference.value_at(belief).value
        proofs = _proofs_at(belief, reported, oracle)
        is_wider = is_wider or not _is_within(proofs.bounds(), reported)
        if proofs != _NO_PROOFS:
            with clock.unlimited():
                claims += total_claims(model, proofs, None if belief == start else tuple(belief.items()))
    if not claims:
        note = "There is no certificate, since no bounds that have one were found."
        return replace(report, notes=(*report.notes, note))
    notes = ["The certificate's bounds may be wider than those in this report."] if is_wider else []
    with clock.unlimited():
        return replace(report, certificate=listed(certificate_of(model, claims)), notes=(*report.notes, *notes))


def _is_within(inner: Bounds, outer: Bounds) -> bool:
    return outer.lower <= inner.lower and inner.upper <= outer.upper


def _proofs_at(belief: Belief, reported: Bounds, oracle: TotalOracle) -> TotalProofs:
    """If the search behind the verdict has none that stand alone, the belief gets a short search of its own."""
    with clock.unlimited():
        proofs = oracle.proofs_at(belief)
    if proofs is not None:
        return proofs
    with clock.time_limit(_SECONDS_FOR_A_PROOF):
        for found in oracle.search(oracle.problem.parts(belief), Hint(), will_write=True):
            if _is_within(Bounds.total(list(found.values())), reported):
                break
    with clock.unlimited():
        return oracle.proofs_at(belief) or _NO_PROOFS
