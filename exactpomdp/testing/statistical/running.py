"""Running one case until its rule gives a verdict."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import count

from exactpomdp.errors import ExactPOMDPError
from exactpomdp.testing.statistical.case import Case, Sampler
from exactpomdp.testing.statistical.options import Options
from exactpomdp.testing.statistical.report import CaseResult, Miss
from exactpomdp.testing.statistical.stopping import Rule


def run_seeds(seed: int, name: str) -> Iterator[int]:
    """Hashes, so that neighbouring seeds give unrelated runs. They have 31 bits, which every generator takes.

    None comes twice. That would repeat a run, and by chance it is likelier than a false alarm may be.
    """
    used = set()
    for attempt in count(1):
        digest = sha256(f"{seed:x} {name} {attempt}".encode()).digest()
        candidate = int.from_bytes(digest[:4], "big") >> 1
        if candidate not in used:
            used.add(candidate)
            yield candidate


def run_case(sampler: Sampler, case: Case, rule: Rule, options: Options) -> CaseResult:
    """A pass counts every miss against the sampler, and a failure only those beyond the allowance.

    So each verdict keeps its rate, even where a filter has too few particles to be held to the tolerance.
    """
    result = CaseResult(case, case.allowance(options.budget, options.miss_rate))
    most_runs = rule.last_run if options.max_runs is None else min(options.max_runs, rule.last_run)
    for run, seed in zip(range(1, most_runs + 1), run_seeds(options.seed, case.name)):
        result = _after_run(sampler, result, seed, options.budget)
        if result.error is not None or rule.fails(run, result.misses_beyond_allowance):
            return replace(result, verdict="fail")
        if rule.passes(run, result.misses):
            return replace(result, verdict="pass")
    return replace(
        result,
        runs_needed=rule.last_run if most_runs < rule.last_run else None,
        runs_to_pass=rule.runs_to_pass(result.runs, result.misses),
        budget_needed=case.budget_needed(options.miss_rate) if result.allowance > case.tolerance else None,
    )


def _after_run(sampler: Sampler, before: CaseResult, seed: int, budget: int) -> CaseResult:
    case = before.case
    result = replace(before, runs=before.runs + 1)
    try:
        returned = case.ask(sampler, seed, budget)
    except Exception as error:  # the user's code may raise anything
        return replace(result, error=f"with seed {seed} it raised {type(error).__name__}: {error}")
    try:
        answer = case.read(returned)
    except (ExactPOMDPError, TypeError, ValueError) as error:
        return replace(result, error=f"with seed {seed} its answer was invalid: {error}")
    if answer.error <= case.tolerance:
        return result
    result = replace(result, misses=result.misses + 1)
    if answer.error > result.allowance:
        result = replace(result, misses_beyond_allowance=result.misses_beyond_allowance + 1)
    if result.worst_miss is None or answer.error > result.worst_miss.error:
        result = replace(result, worst_miss=Miss(seed, answer.shown, answer.error))
    return result
