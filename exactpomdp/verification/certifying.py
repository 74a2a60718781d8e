"""The certificate behind a verdict. It proves what was known of the optimum, and says nothing of the output."""

from typing import Any

from exactpomdp.model.belief import Belief
from exactpomdp.provers.claims import Claim, certificate_of, listed, solution_claims
from exactpomdp.provers.point_claims import point_bound, policy_bound
from exactpomdp.values.proved_bounds import Proofs
from exactpomdp.verification.judging import Trial
from exactpomdp.verification.reference import Reference


def certificate_behind(trial: Trial) -> dict[str, Any] | None:
    """The exact solver's claims if they settled anything, and the enclosures at the start and at the first failure."""
    reference, claims = trial.reference, list[Claim]()
    everywhere = [criterion.holds for criterion in trial.findings.criteria if criterion.is_everywhere]
    broken = [criterion for criterion in trial.findings.criteria if criterion.is_broken]
    shows_the_failure = len(broken) > 0 and broken[0].is_everywhere
    is_needed = not reference.enclosures or shows_the_failure or (len(everywhere) > 0 and all(everywhere))
    if reference.solution is not None and is_needed:
        claims += solution_claims(reference.solution)
    failed = [Belief.of(failure.belief) for failure in trial.report.failures[:1]]
    for belief in dict.fromkeys([reference.problem.start, *failed]):
        claims += _claims_at(belief, reference)
    return listed(certificate_of(reference.problem.model, claims)) if claims else None


def _claims_at(belief: Belief, reference: Reference) -> list[Claim]:
    problem = reference.problem
    enclosures = [reference.enclosures.get(part) for part in problem.parts(belief)]
    found = [enclosure for enclosure in enclosures if enclosure is not None]
    if len(found) < len(enclosures):
        return []
    findings, roots = found[0].findings, [enclosure.root for enclosure in found]
    horizon, row = problem.objective.horizon, None if belief == problem.start else tuple(belief.items())
    proofs = Proofs(findings.policy_proof(roots), findings.point_proof(roots))
    policy, points = proofs.raised(belief.mass_on(problem.model.paying_states))
    return [policy_bound(policy, horizon, row), point_bound(points, horizon, row)]
