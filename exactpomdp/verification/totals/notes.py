"""What a report on a total must add, so that its verdict is not taken for more than it is."""

from collections.abc import Iterator

from exactpomdp.rational import INFINITY, approximate, is_infinite
from exactpomdp.values.total_policies import infinity_reason
from exactpomdp.verification.judging import Trial
from exactpomdp.verification.options import SIMPLEX
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.terms import Terms
from exactpomdp.verification.totals.graph import EvaluatedGraph
from exactpomdp.verification.totals.oracle import TotalOracle


def total_notes(trial: Trial, output: Output, terms: Terms, oracle: TotalOracle) -> Iterator[str]:
    reference, report, live = trial.reference, trial.report, oracle.problem.model.live
    optimum = reference.at_start.value
    if optimum.is_exact and is_infinite(optimum.lower):
        yield from _infinity_notes(trial, output, oracle)
    elif not optimum.is_exact and report.at_start is None:
        yield f"At the start belief the optimum is {optimum.describe()}."

    if isinstance(output, EvaluatedGraph):
        yield from _graph_notes(output)
    elif report.passed and report.actions_checked and live.loop(live.states):
        yield (
            "Actions were judged one step at a time. A run of this model can loop, so that does not prove that "
            "following them earns the value. To prove it, verify a plan graph."
        )

    if not reference.is_exact and terms.scope == SIMPLEX:
        yield "The optimum at every belief was not found, so the simplex cannot pass. --scope start judges the start."
    elif not reference.is_exact and terms.looks_elsewhere and report.passed:
        yield "The optimum at every belief was not found. Only the start is proved, and a few corners were looked at."
    elif report.verdict == "undecided" and not (isinstance(output, EvaluatedGraph) and output.lacks_links):
        yield "The bounds that were found do not settle the verdict. More time or a wider --tolerance may."


def _infinity_notes(trial: Trial, output: Output, oracle: TotalOracle) -> Iterator[str]:
    is_hopeless = trial.reference.at_start.value.upper == -INFINITY
    consequence = ", so every graph is optimal" if is_hopeless and isinstance(output, EvaluatedGraph) else ""
    yield f"At the start belief the optimum is {'minus' if is_hopeless else 'plus'} infinity{consequence}."
    proofs = oracle.proofs_at(oracle.problem.start)
    if proofs is not None and (reason := infinity_reason(oracle.problem.model, proofs)):
        yield reason


def _graph_notes(graph: EvaluatedGraph) -> Iterator[str]:
    if graph.lacks_links:
        yield "A run can take a link that is missing. Without a discount even a rare one can matter: fill it in."
    elif not graph.worth.is_exact:
        least = approximate(graph.worth.lower, 7, "ROUND_FLOOR")
        yield f"There was no time for the graph's exact total. It is at least {least}."
