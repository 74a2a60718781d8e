"""What a comparison with an exact twin found, as an object, as JSON and as text."""

from dataclasses import dataclass

from exactpomdp.rational import text
from exactpomdp.verification.report import Cause, Threshold, Verdict

PBVI = "pbvi"
TITLES = {
    "qmdp": "QMDP",
    "fib": "the fast informed bound",
    "blind": "the blind bound",
    PBVI: "the point-based backup",
}
_SHOWN_DIFFERENCES = 3


@dataclass(frozen=True, repr=False)
class TwinReport:
    """A report is true exactly if it passed. `differences` says where the output differs."""

    algorithm: str
    verdict: Verdict
    thresholds: tuple[Threshold, ...]
    differences: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def to_json(self) -> dict[str, object]:
        return {
            "verdict": self.verdict,
            "algorithm": self.algorithm,
            "thresholds": {threshold.name: text(threshold.amount) for threshold in self.thresholds},
            "differences": list(self.differences),
            "causes": [cause._asdict() for cause in self.causes],
        }

    def __str__(self) -> str:
        relation = {"pass": "equals", "fail": "differs from", "undecided": "was not shown to equal"}[self.verdict]
        lines = [f"{self.verdict.upper()}: the output {relation} {TITLES[self.algorithm]}"]
        lines += [threshold.meaning for threshold in self.thresholds]
        lines += [f"- {difference}" for difference in self.differences[:_SHOWN_DIFFERENCES]]
        if len(self.differences) > _SHOWN_DIFFERENCES:
            lines.append(f"- and {len(self.differences) - _SHOWN_DIFFERENCES} more")
        lines += [f"Likely cause ({kind}): {message}" for kind, message in self.causes]
        return "\n".join(lines)

    __repr__ = __str__
