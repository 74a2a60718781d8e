"""What every kind of output provides: the claims that it can carry, the criteria that test them, and its gaps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import ClassVar, NamedTuple, Self

from exactpomdp.errors import InputError, TimeLimitError
from exactpomdp.model.belief import Belief
from exactpomdp.rational import ONE, ZERO, Bounds
from exactpomdp.solvers.exact.seeding import Seed
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.verification.options import EQUAL, LOWER, Claim, Options, Scope
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.report import AtStart, BoundedPolicyValue, Failure, PolicyValue, Threshold, Verdict
from exactpomdp.verification.terms import Terms


class Criterion(NamedTuple):
    """`excess` is how far the output goes beyond what the criterion allows. At 0 or less, the criterion holds.

    One that is not binding fails the output if it is broken, but need not be settled for a pass.
    """

    excess: Bounds
    explain: Callable[[], Failure]
    is_binding: bool = True
    is_everywhere: bool = False  # it is about all beliefs at once

    @classmethod
    def unsettled(cls) -> "Criterion":
        """For those about all beliefs that there was no time to test. It is never broken, so never explained."""

        def explain() -> Failure:
            raise AssertionError("only a broken criterion is explained")

        return cls(Bounds(ZERO, ONE), explain, is_everywhere=True)

    @classmethod
    def broken(cls, explain: Callable[[], Failure]) -> "Criterion":
        """A fault that has no size."""
        return cls(Bounds.exactly(ONE), explain)

    @property
    def is_broken(self) -> bool:
        return self.excess.lower > 0

    @property
    def holds(self) -> bool:
        return self.excess.upper <= 0


class Findings(NamedTuple):
    """The criteria that were tested. `is_complete` is False if the time ran out before the last."""

    criteria: list[Criterion]
    is_complete: bool

    @classmethod
    def of(cls, criteria: Iterable[Criterion], *, stop_at_failure: bool = False) -> "Findings":
        tested = []
        try:
            for criterion in criteria:
                tested.append(criterion)
                if stop_at_failure and criterion.is_broken:
                    break
        except TimeLimitError:
            return cls(tested, is_complete=False)
        return cls(tested, is_complete=True)

    @property
    def verdict(self) -> Verdict:
        if any(criterion.is_broken for criterion in self.criteria):
            return "fail"
        is_proved = all(criterion.holds for criterion in self.criteria if criterion.is_binding)
        return "pass" if self.is_complete and is_proved else "undecided"


class Measurements(NamedTuple):
    """How far the output is from the optimum. No tolerance comes into these. An infinite gap is None."""

    below: BoundedGap | None
    above: BoundedGap | None
    below_at_start: BoundedGap | None = None
    policy: PolicyValue | BoundedPolicyValue | None = None


class Output(ABC):
    noun: ClassVar[str]  # for messages
    scope: ClassVar[Scope]
    is_policy: ClassVar[bool] = False  # it holds no values, so its one claim is to be optimal
    takes_gap: ClassVar[bool] = False
    needs_a_step: ClassVar[bool] = False  # it has no meaning at horizon 0

    def terms(self, options: Options) -> Terms:
        """What this output is taken to claim. An option that cannot apply to it is refused."""
        if self.is_policy and options.claim not in (None, EQUAL):
            raise InputError("a policy is judged by its regret, so it cannot claim to be a lower or an upper bound")
        if self.is_policy and options.holds_costs:
            raise InputError(f'values="cost" says how to read numbers, and there are none in {self.noun}')
        if options.gap is not None and not self.takes_gap:
            raise InputError(f"a gap at the start belief applies only to vectors, not to {self.noun}")
        if options.scope not in (None, self.scope) and not self.takes_gap:
            raise InputError(f"the scope {options.scope} applies only to vectors, not to {self.noun}")
        usual: Claim = EQUAL if options.gap is None else LOWER
        scope = options.scope or self.scope
        return Terms(options.claim or usual, scope, options.tolerance, options.gap, upper_bound=options.upper_bound)

    @abstractmethod
    def criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        """The criteria that the terms set for this output, tested one by one."""

    @abstractmethod
    def measure(self, reference: Reference) -> Measurements: ...

    @abstractmethod
    def checks_actions(self, reference: Reference, terms: Terms) -> bool: ...

    # Where the reference has enclosures at a few beliefs, and little that holds at all of them

    def asked_actions(self, belief: Belief, problem: Problem, terms: Terms) -> Sequence[int]:
        """The actions whose Q-values the criteria need at this belief."""
        return ()

    def nearby_criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        """The criteria that are about single beliefs."""
        return self.criteria(reference, terms)

    def measure_nearby(self, reference: Reference, earlier: Measurements) -> Measurements:
        """`earlier` was measured without the enclosures."""
        return self.measure(reference)

    def at_start(self, reference: Reference, terms: Terms) -> AtStart | None:
        """What is settled about the value that it gives the start belief."""
        return None

    def verdict(self, reference: Reference, terms: Terms) -> Verdict:
        return Findings.of(self.criteria(reference, terms), stop_at_failure=True).verdict

    @property
    def beliefs(self) -> Sequence[Belief]:
        """The beliefs at which it is judged, if those are only a few."""
        return ()

    @property
    def seed(self) -> Seed | None:
        """What the search for the optimum may start from. It is only a hint."""
        return None

    @property
    def hint(self) -> Hint:
        """The same for the search for bounds at single beliefs."""
        return Hint()

    @property
    def own_thresholds(self) -> tuple[Threshold, ...]:
        return ()

    # For the search for causes. Each change undoes a suspected fault, and gives None where it has no meaning.

    @abstractmethod
    def with_actions(self, order: Sequence[int]) -> Self | None:
        """The output with its action a read as `order[a]`."""

    def with_states(self, order: Sequence[int]) -> Self | None:
        """The output with its state `order[s]` read as s."""
        return None

    def negated(self) -> Self | None:
        return None

    def known_value(self, belief: Belief) -> Fraction | None:
        return None

    def is_telling(self, reference: Reference) -> bool:
        """Whether passing against an altered problem would be evidence of that fault, and not mere chance."""
        return True
