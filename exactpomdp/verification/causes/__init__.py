"""Likely causes of a failure. The problem is solved again with each known mistake built in, and a mistake is
named only if that reproduces the output. The fewest faults that do so are named, the closest fit first.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.memory import has_room_for_numpy
from exactpomdp.verification.causes import ends, layout, steps
from exactpomdp.verification.causes.altered import alterations
from exactpomdp.verification.causes.hunt import Ask, Fit, Hunt, Suspect
from exactpomdp.verification.causes.labels import fit_of
from exactpomdp.verification.causes.leads import leads
from exactpomdp.verification.outputs.answers import Actions
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Cause, Lead, Report
from exactpomdp.verification.terms import Terms

_SHARE_FOR_CAUSES = 0.85  # of the time. The rest is for leads.
_LEAD_ORDER = ("values", "labels", "table", "actions", "states", "horizon", "policy")
# What ends one test and leaves the others to go on. The last two come from numbers that floats cannot hold.
_SETBACKS = (LimitError, MemoryError, OverflowError, FloatingPointError)


def _suspects(hunt: Hunt) -> Iterator[Iterable[Suspect]]:
    """Groups of suspects, each with its own share of the time. Cheap ones come first, in case time runs out."""
    yield layout.flipped_sign(hunt)
    yield layout.state_order(hunt)
    yield steps.compounded_discount(hunt)
    yield ends.final_state(hunt)
    for kind, message, dynamics in alterations(hunt.problem.model):
        suspect = hunt.altered(Cause(kind, message), dynamics)
        if hunt.is_altered(suspect.problem):
            yield [suspect]
    yield steps.other_horizons(hunt)
    yield ends.initial_values(hunt)
    yield steps.other_discounts(hunt)
    yield steps.run_to_convergence(hunt)


class _Search:
    def __init__(self, hunt: Hunt) -> None:
        self.hunt = hunt
        self.fits: list[Fit] = []
        self.leads: list[Lead] = []
        self.cleared: list[Suspect] = []  # none of these fits alone, but one may with lost vectors
        self.has_sought_poorer_model = False

    @contextmanager
    def _turn(self, share: float = 1 / 3) -> Iterator[None]:
        """One test's share of the time that is left."""
        try:
            with clock.time_limit(share * clock.remaining()):
                yield
        except _SETBACKS:
            self.hunt.is_complete = False

    @contextmanager
    def _turn_in_floats(self, share: float = 1 / 3) -> Iterator[None]:
        import numpy as np

        with self._turn(share), np.errstate(over="raise", invalid="raise", divide="raise", under="ignore"):
            yield

    def _can_use_floats(self) -> bool:
        """Those tests need values. They also load NumPy, which no time limit can interrupt."""
        return not self.hunt.output.is_policy and clock.remaining() > 0 and has_room_for_numpy()

    def _keep(self, fit: Fit | None) -> None:
        if fit is not None:
            self.fits.append(fit)

    def find_causes(self) -> None:
        with self._turn():
            self._keep(fit_of(self.hunt, self.hunt.no_mistake))
        if self._can_use_floats() and not self.fits:
            self._try_lost_vectors()
        with self._turn(share=0.8):
            for group in _suspects(self.hunt):
                clock.checkpoint()
                with self._turn():
                    self._try_in_turn(group)
        if self._can_use_floats() and not self.fits and not self.leads:
            self._try_loose_fits()
        if clock.remaining() == 0:
            self.hunt.is_complete = False

    def _try_in_turn(self, group: Iterable[Suspect]) -> None:
        """Up to the first that fits with no other fault."""
        for suspect in group:
            fit = fit_of(self.hunt, suspect)
            if fit is None:
                self.cleared.append(suspect)
                continue
            self.fits.append(fit)
            if len(fit.causes) == 1:
                return

    def _try_lost_vectors(self) -> None:
        from exactpomdp.verification.causes import missing

        fit = None
        with self._turn_in_floats():
            fit = missing.fit_with_lost_vectors(self.hunt, self.hunt.no_mistake)
        if fit is not None:
            # A wrong table can take plans away too. Then only a plain subset of the optimal vectors is named so.
            self._try_poorer_models()
            if not (self.leads and fit.is_loose):
                self.fits.append(fit)

    def _try_poorer_models(self) -> None:
        from exactpomdp.verification.causes import tables

        self.has_sought_poorer_model = True
        with self._turn_in_floats():
            lead = tables.poorer_model(self.hunt)
            if lead is not None:
                self.leads.append(lead)

    def _try_loose_fits(self) -> None:
        from exactpomdp.verification.causes import missing, optimism

        with self._turn_in_floats():
            self._keep(optimism.fit_with_a_high_start(self.hunt))
        nearest = []
        with self._turn_in_floats():
            nearest = [] if self.fits else list(missing.nearest(self.hunt, self.cleared))
        for suspect in nearest:
            with self._turn_in_floats(share=1 / 2):
                self._keep(missing.fit_with_lost_vectors(self.hunt, suspect))

    def find_departures(self) -> None:
        with self._turn(share=1 / 2):
            for lead in leads(self.hunt):  # one by one, so that those found in time are kept
                self.leads.append(lead)

    def find_wrong_tables(self) -> None:
        if not self._can_use_floats():
            return
        from exactpomdp.verification.causes import tables

        if not self.has_sought_poorer_model:
            self._try_poorer_models()
        if not any(lead.kind == "table" for lead in self.leads):
            with self._turn_in_floats(share=1):
                self.leads += tables.changed_rows(self.hunt)


def _best(fits: list[Fit]) -> list[Fit]:
    """Those with the fewest faults, and of these the loose ones only if there are no others. The closest is first."""

    def rank(fit: Fit) -> tuple[int, bool]:
        return len(fit.causes), fit.is_loose

    least = min(map(rank, fits), default=None)
    return sorted((fit for fit in fits if rank(fit) == least), key=lambda fit: fit.misfit)


def diagnose(report: Report, output: Output, reference: Reference, terms: Terms, ask: Ask | None = None) -> Report:
    """The report with the causes that could be found in the time that is left, or else with leads."""
    search = _Search(Hunt(output, reference, terms, ask))
    with clock.time_limit(_SHARE_FOR_CAUSES * clock.remaining()):
        search.find_causes()
    notes = report.notes
    if not search.hunt.is_complete:
        notes += ("Not every likely cause could be tested in the time allowed.",)

    best = _best(search.fits)
    causes: dict[str, Cause] = {}
    for fit in best:
        for cause in fit.causes:
            causes.setdefault(cause.kind, cause)
    if isinstance(output, Actions) and ask is None and len(causes) > 1:
        message = f"Its choices fit several mistakes, so none is named: {', '.join(causes)}."
        search.leads.append(Lead("policy", message))
        causes = {}
    missing_vectors = tuple(vector for fit in best for vector in fit.missing_vectors)
    report = replace(report, causes=tuple(causes.values()), missing_vectors=missing_vectors, notes=notes)

    # A wrong table can give the very same output as lost vectors, and then the report shows both.
    if set(causes) - {"missing-vectors"}:
        return report
    if not causes:
        search.find_departures()
    search.find_wrong_tables()
    return replace(report, leads=tuple(sorted(search.leads, key=lambda lead: _LEAD_ORDER.index(lead.kind))))
