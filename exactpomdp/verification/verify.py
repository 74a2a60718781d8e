"""`verify`: judge an output under each reading of the model, and explain a failure."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactpomdp import clock
from exactpomdp.errors import InputError, LimitError, expect
from exactpomdp.model.pomdp import POMDP, numeric
from exactpomdp.rational import brief, clip, guessed
from exactpomdp.solvers.stage import read_horizon
from exactpomdp.verification import intake
from exactpomdp.verification.causes import Hunt
from exactpomdp.verification.greedy import greedy_value
from exactpomdp.verification.outputs import Findings, Graph, Output, Samples, Terms, Vectors
from exactpomdp.verification.probes import probes
from exactpomdp.verification.reference import Reference, compute
from exactpomdp.verification.report import Report

_CHOICES = {
    "claim": ("equal", "lower", "upper"),
    "reading": ("rescaled", "as-written"),
    "returns": ("value", "q_values", "action"),
    "values": ("reward", "cost"),
}
SARSOP_GAP = Fraction(1, 1000)
_QUICK_SOLVE, _RECURSION = 4, 120  # seconds
_PREFERENCE = ("pass", "undecided", "fail")


def read_amount(value: Any, name: str) -> Fraction | None:
    amount = None if value is None else Fraction(guessed(value))
    if amount is not None and amount < 0:
        raise InputError(f"the {name} must be at least 0, not {brief(amount)}")
    return amount


def check_options(**options: Any) -> None:
    """Refuse bad options of `verify` before any solver is run."""
    known = inspect.signature(verify).parameters
    for name, value in options.items():
        if name not in known:
            raise InputError(f"unknown option {name}")
        if name in ("tolerance", "gap", "cause_time"):
            read_amount(value, name)
        if value is not None and name in _CHOICES and value not in _CHOICES[name]:
            raise InputError(f"{name} must be one of {', '.join(_CHOICES[name])}, not {clip(value)}")


class _Source:
    """The output, which a callable gives only once there is a reference to choose its probes."""

    def __init__(self, model: POMDP, given: Any, horizon: int | None, options: dict[str, Any]) -> None:
        self.model, self.given, self.horizon = model, given, horizon
        self.returns, self.as_costs = options["returns"], options["values"] == "cost"
        self.claim, self.terminal = options["claim"], options["terminal"]
        self.tolerance, self.gap = read_amount(options["tolerance"], "tolerance"), read_amount(options["gap"], "gap")
        self.output: Output | None = None
        beliefs = options["beliefs"]
        if isinstance(given, Mapping) and beliefs is None:
            beliefs, given = given.keys(), given.values()
        if options["actions"] is not None and (beliefs is not None or callable(given)):
            raise InputError('actions= labels vectors: to judge actions at beliefs, give them with returns="action"')
        if beliefs is not None:
            expect(beliefs, Iterable, "a list of beliefs")
        if beliefs is not None and callable(given):
            self._accept(self._ask(map(model.numeric_belief, beliefs)))
        elif beliefs is not None:
            if not isinstance(given, Iterable):
                raise InputError(f"expected one answer for each belief, not {clip(given)}")
            self._accept(intake.samples(model, beliefs, given, self.returns))
        elif not callable(given):
            self._accept(intake.take(model, given, options["actions"], horizon))

    def _ask(self, beliefs: Iterable[Any]) -> Samples:
        import numpy as np

        points = list(beliefs)
        answers = [self.given(np.array(belief, float)) for belief in points]
        return intake.samples(self.model, points, answers, self.returns)

    def _accept(self, output: Output) -> Output:
        is_policy = isinstance(output, Graph) or (isinstance(output, Samples) and output.samples[0].action is not None)
        if is_policy and self.claim not in (None, "equal"):
            raise InputError(f"a policy is judged by its regret, so the claim {self.claim} does not apply")
        if self.horizon == 0 and isinstance(output, Samples) and output.samples[0].value is None:
            raise InputError("at horizon 0 no action is taken")
        if isinstance(output, Graph) and self.terminal is not None:
            raise InputError("a plan graph is judged without terminal values")
        if self.gap is not None and not isinstance(output, Vectors):
            raise InputError("a gap at the start belief applies only to vectors")
        self.output = (output.negated() or output) if self.as_costs else output
        is_sarsop = isinstance(output, Vectors) and output.digits is not None and self.claim is None
        gap = SARSOP_GAP if is_sarsop and self.gap is None else self.gap
        self.terms = Terms(self.claim or ("equal" if gap is None else "lower"), self.tolerance, gap)
        return self.output

    def reference(self, model: POMDP, progress: Callable[[str], None] | None) -> Reference:
        """Samples need the optimum at a few beliefs only, which recursion finds where vectors are too slow."""
        if self.horizon is not None and (self.output is None or isinstance(self.output, Samples)):
            # A callable's probes come from the vectors, so those are worth a longer wait.
            with clock.time_limit(_QUICK_SOLVE if self.output else clock.remaining() / 2):
                quick = compute(model, self.horizon, self.terminal, self.settles, progress)
            if quick.is_exact:
                return quick
            if isinstance(output := self._output(quick), Samples):
                with clock.time_limit(min(clock.remaining() / 2, _RECURSION)):
                    quick = quick.pinned([sample.belief for sample in output.samples], self.terminal)
                if self.settles(quick):
                    return quick
        return compute(model, self.horizon, self.terminal, self.settles, progress)

    def judge(self, reference: Reference) -> Findings:
        return self._output(reference).judge(reference, self.terms)

    def _output(self, reference: Reference) -> Output:
        if (output := self.output) is None:
            with clock.grace(math.inf):  # the number of probes is bounded
                output = self._accept(self._ask(probes(reference)))
        return output

    def settles(self, reference: Reference) -> bool:
        # A rough reference would choose poor probes, so a callable is not asked until it is close.
        if self.output is None and reference.slack * 1000 > reference.magnitude.upper:
            return False
        return self.judge(reference).verdict != "undecided"


def _readings(model: POMDP, horizon: int | None, wanted: str | None) -> dict[str, POMDP]:
    if not model.adjustments:
        return {"as-written": model}
    both = {"rescaled": model, "as-written": model.as_written()}
    if wanted:
        return {wanted: both[wanted]}
    return {name: m for name, m in both.items() if m is model or horizon is not None or m.contraction < 1}


def verify(
    model: POMDP,
    output: Any,
    horizon: int | None = None,
    *,
    actions: Any = None,
    beliefs: Any = None,
    returns: str | None = None,
    claim: str | None = None,
    tolerance: Any = None,
    gap: Any = None,
    values: str = "reward",
    terminal: Any = None,
    reading: str | None = None,
    greedy: int | None = None,
    time_limit: float | None = 60,
    cause_time: float = 10,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Judge a solver's output against the exact optimum, for `horizon` steps or the infinite horizon.

    `output` is a file's path, vectors (with `actions` if they have any), a solution, a plan graph,
    answers at `beliefs`, or a function of a belief that returns a value, Q-values or an action.
    `tolerance` is absolute; by default it is 1e-6 of the optimum's largest absolute value.
    `greedy=H` also gives the exact value and regret of following the vectors for H steps.
    After a failure, up to `cause_time` seconds of the `time_limit` go to finding likely causes.
    """
    numeric(model, "verifying")
    check_options(claim=claim, values=values, reading=reading, returns=returns, cause_time=cause_time)
    if horizon is None:
        model.require_contraction()
        if terminal is not None:
            raise InputError("terminal values need a horizon")
    else:
        horizon = read_horizon(horizon)
    options = {"actions": actions, "beliefs": beliefs, "returns": returns, "values": values, "terminal": terminal}
    source = _Source(model, output, horizon, options | {"claim": claim, "tolerance": tolerance, "gap": gap})
    if greedy is not None and not isinstance(source.output, Vectors):
        raise InputError("a greedy policy needs vectors")

    with clock.time_limit(time_limit):
        name, reference, findings = _closest(source, _readings(model, horizon, reading), progress)
        report = _report(name, reference, findings, source, bool(model.adjustments))
        if greedy is not None and isinstance(source.output, Vectors):
            try:
                report = replace(report, policy=greedy_value(reference.model, source.output, greedy))
            except LimitError as error:
                report = replace(report, notes=(*report.notes, f"The greedy policy was not evaluated: {error}."))
        if report.verdict != "fail" or not cause_time or source.output is None:
            return report
        if progress:
            progress("looking for likely causes")
        hunt = Hunt(source.output, reference, source.terms, terminal)
        causes = hunt.run(float(cause_time))
    unfinished = () if hunt.is_complete else ("Not every likely cause could be tested in the time allowed.",)
    return replace(report, causes=causes, missing_vectors=hunt.missing, notes=report.notes + unfinished)


def _closest(
    source: _Source, readings: dict[str, POMDP], progress: Callable[[str], None] | None
) -> tuple[str, Reference, Findings]:
    """The reading under which the output passes, or comes closest. They share the time that remains."""
    results = []
    for k, (name, world) in enumerate(readings.items()):
        with clock.time_limit(clock.remaining() / (len(readings) - k)):
            reference = source.reference(world, progress)
            with clock.grace(max(clock.remaining(), 1)):
                results.append((name, reference, source.judge(reference)))
    return min(results, key=lambda r: (_PREFERENCE.index(r[2].verdict), max(r[2].below.at_most, r[2].above.at_most)))


def _report(reading: str, reference: Reference, findings: Findings, source: _Source, rows_differ: bool) -> Report:
    notes = []
    if rows_differ:
        notes.append(f"Some rows of the model miss 1. These figures are for the reading: {reading}.")
    if reference.model.values == "cost":
        notes.append("The model has costs. Values here are rewards (negated costs): too low means too costly.")
    if isinstance(source.output, Vectors) and source.output.digits:
        notes.append(f"The verdict allows for the file's rounding to {source.output.digits} digits; the gaps do not.")
    if not reference.is_exact:
        notes.append("The optimum is known only within bounds, so the gaps are intervals.")
    if findings.verdict == "undecided":
        notes.append("The bounds do not settle the verdict. Allow more time, or a larger tolerance.")
    return Report(
        model=reference.model,
        horizon=reference.horizon,
        verdict=findings.verdict,
        claim=source.terms.claim,
        tolerance=source.terms.allowed(reference).lower,
        reading=reading,
        sampled=isinstance(source.output, Samples),
        actions_checked=findings.actions_checked,
        exact_reference=reference.is_exact,
        scope=findings.scope,
        below=findings.below,
        above=findings.above,
        below_at_start=findings.below_at_start,
        failures=tuple(rule.explain(rule.excess) for rule in findings.rules if rule.excess and rule.is_broken),
        policy=findings.policy,
        notes=tuple(notes),
    )
