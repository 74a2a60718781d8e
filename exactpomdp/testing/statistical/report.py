"""What a statistical test found and what it assumed, as text and as JSON."""

from dataclasses import dataclass
from fractions import Fraction
from textwrap import wrap
from typing import Literal, TypeAlias

from exactpomdp.rational import approximate, brief, terminating, text
from exactpomdp.render.document import text_table
from exactpomdp.testing.statistical.case import Case
from exactpomdp.testing.statistical.options import Options
from exactpomdp.testing.summary import Summary
from exactpomdp.verification.report import Verdict

Subject: TypeAlias = Literal["planner", "estimator", "filter"]

_MISSES: dict[Subject, str] = {
    "planner": "its action's regret is",
    "estimator": "its distance from the optimal value is",
    "filter": "the error in some state's probability is",
}
_LINE_WIDTH = 110


def _shown(number: Fraction) -> str:
    """A rate or a tolerance, which is not rounded."""
    decimal = terminating(number)
    return brief(number) if decimal is None else approximate(number, len(decimal.as_tuple().digits))


@dataclass(frozen=True)
class Miss:
    seed: int
    answer: str
    error: Fraction

    def to_json(self) -> dict[str, object]:
        return {"seed": self.seed, "answer": self.answer, "error": text(self.error)}


@dataclass(frozen=True)
class CaseResult:
    """There is an `error` if a run raised an exception or gave an invalid answer.

    An undecided case says what it lacks. `runs_needed` always end the case, and `runs_to_pass` pass it if no more of
    them miss. `budget_needed` particles bring a filter's allowance down to the tolerance.
    """

    case: Case
    allowance: Fraction
    verdict: Verdict = "undecided"
    runs: int = 0
    misses: int = 0
    misses_beyond_allowance: int = 0
    worst_miss: Miss | None = None
    error: str | None = None
    runs_needed: int | None = None
    runs_to_pass: int | None = None
    budget_needed: int | None = None

    def to_json(self) -> dict[str, object]:
        return self.case.to_json() | {
            "verdict": self.verdict,
            "allowance": text(self.allowance),
            "runs": self.runs,
            "misses": self.misses,
            "misses_beyond_allowance": self.misses_beyond_allowance,
            "worst_miss": None if self.worst_miss is None else self.worst_miss.to_json(),
            "error": self.error,
            "runs_needed": self.runs_needed,
            "runs_to_pass": self.runs_to_pass,
            "budget_needed": self.budget_needed,
        }

    def _note(self) -> str:
        if self.error is not None:
            return self.error
        notes = []
        if self.runs_needed is not None:
            hope = "" if self.runs_to_pass is None else f", or {self.runs_to_pass} if no more miss"
            notes.append(f"needs up to {self.runs_needed} runs{hope}")
        if self.budget_needed is not None:
            notes.append(f"needs {self.budget_needed:,} particles")
        if self.allowance > self.case.tolerance:
            notes.append(f"allowance {_shown(self.allowance)}")
        return "; ".join(notes)

    def row(self) -> tuple[str, ...]:
        return self.case.name, self.verdict, str(self.runs), str(self.misses), self._note()

    def details(self) -> list[str]:
        lines = [f"{self.case.name}: {self.case.describe()}"]
        if miss := self.worst_miss:
            lines.append(
                f"  With seed {miss.seed} it answered {miss.answer}, an error of {approximate(miss.error, 3)}."
            )
            if self.case.about:
                lines.append(f"  This case is built to catch {self.case.about}.")
        return lines


@dataclass(frozen=True, repr=False)
class Report(Summary[CaseResult]):
    """It is true exactly if every case passed. There is a `weakness` if a trivial answer would pass them too."""

    subject: Subject
    options: Options
    results: tuple[CaseResult, ...]
    weakness: str | None = None

    @property
    def assumptions(self) -> list[str]:
        options, subject = self.options, self.subject
        tolerance = _shown(self.results[0].case.tolerance)
        has_allowance = any(result.allowance > result.case.tolerance for result in self.results)
        beyond = " by more than the allowance" if has_allowance else ""
        sentences = [
            f"A run misses if {_MISSES[subject]} more than {tolerance}.",
            "Runs with different seeds are assumed to be independent.",
            f"A correct {subject} is assumed always to answer, and at this budget to miss{beyond} "
            f"with probability at most {_shown(options.miss_rate)} in each case.",
        ]
        if subject == "filter":
            sentences.append("That is proved for bootstrap and rejection filters that resample at most once a step.")
        sentences += [
            f"It then fails with probability at most {_shown(options.false_alarm)}.",
            f"One that misses with probability at least {_shown(options.faulty_miss_rate)} in some case "
            f"passes with probability at most {_shown(options.false_pass)}.",
        ]
        return sentences

    def to_json(self) -> dict[str, object]:
        options = self.options
        return {
            "verdict": self.verdict,
            "subject": self.subject,
            "seed": options.seed,
            "budget": options.budget,
            "false_alarm": text(options.false_alarm),
            "false_pass": text(options.false_pass),
            "miss_rate": text(options.miss_rate),
            "faulty_miss_rate": text(options.faulty_miss_rate),
            "assumptions": self.assumptions,
            "weakness": self.weakness,
            "cases": [result.to_json() for result in self.results],
        }

    def __str__(self) -> str:
        header = ("case", "verdict", "runs", "misses", "")
        lines = text_table([header, *(result.row() for result in self.results)], gap=2)
        count = len(self.results)
        lines += [
            "",
            f"{self.verdict.upper()}: {count - len(self.failures)} of {count} cases passed, "
            f"with seed {self.options.seed} and budget {self.options.budget:,}.",
        ]
        if self.weakness is not None:
            lines.append(f"The test is weak: {self.weakness}.")
        lines += wrap(" ".join(self.assumptions), _LINE_WIDTH)
        missed = [result for result in self.results if result.verdict == "fail" and result.error is None]
        if missed and self.subject != "filter":
            lines.append(f"A correct {self.subject} can also fail for lack of budget: see if a larger one passes.")
        for result in self.results:
            if result.verdict == "fail":
                lines += ["", *result.details()]
        return "\n".join(lines)

    __repr__ = __str__
