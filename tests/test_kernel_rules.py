"""Valid certificates of both versions, spoiled in one place, are rejected by the rule that guards that place."""

from fractions import Fraction as F

import pytest
from kernel_helpers import DROP, PROBLEMS, matching, only, shifted, spoil, valid

from exactpomdp.checker import check

# Where each version keeps each part.
PLACES = {
    1: {
        "claim": "claim",
        "finite": "claim",
        "stage": "proof *",
        "last_stage": "proof 3",
        "finite_minimal": "proof 3",
        "lower": "proof",
        "upper": "proof",
        "upper_claim": "claim",
        "infinite_minimal": "proof",
        "entry": "*",
    },
    2: {
        "claim": "claims *",
        "finite": "claims 0",
        "stage": "claims 0 proof *",
        "last_stage": "claims 0 proof 2",
        "finite_minimal": "claims 1 proof",
        "lower": "claims 0 proof",
        "upper": "claims 1 proof",
        "upper_claim": "claims 1",
        "infinite_minimal": "claims 2 proof",
        "entry": "* 1",
    },
}
ALL = tuple(PROBLEMS)
TWO, THREE = ("finite",), ("three-states-h3",)
TWO_OPTIMAL, THREE_OPTIMAL = ("optimal",), ("three-states-optimal",)
FINITE, OPTIMAL = TWO + THREE, TWO_OPTIMAL + THREE_OPTIMAL
COVER = "{stage} cover *"


def to(value):
    return lambda old: value


def reverse(items):
    return items[::-1]


def zeros(weights):
    return ["0"] * len(weights)


def witness_spoils(names, place):
    return [
        (names, f"{place} witnesses *", zeros, "all zero"),
        (names, f"{place} witnesses * *", to("-1"), "negative"),
        (names, f"{place} witnesses * *", to("1/2"), "not whole"),
        (names, f"{place} witnesses * *", DROP, "list of"),
        (names, f"{place} witnesses *", DROP, "list of"),
        (names, f"{place} witnesses", to(None), "a list"),
    ]


def mixture_spoils(names, place):
    return [
        (names, f"{place} 1 *", to("-1"), "negative"),
        (names, f"{place} 1 *", to("1/2"), "not whole"),
        (names, f"{place} 1", zeros, "all zero"),
        (names, place, to([[], []]), "all zero"),
        (names, f"{place} 0 *", to(-1), "index"),
        (names, f"{place} 0 *", to(999), "index"),
        (names, f"{place} 0 *", DROP, "list of"),
    ]


# Each entry is the problems, the places, the change, and a part of the message.
BOTH_VERSIONS = [
    # rule_model, and a changed model
    (ALL, "model T * * {entry}", shifted("1/7"), "does not sum to 1"),
    (ALL, "model O * * {entry}", shifted("1/99999"), "does not sum to 1"),
    (ALL, "model start {entry}", shifted("1/7"), "does not sum to 1"),
    (ALL, "model O * * {entry}", to("-1"), "negative"),
    (ALL, "model start *", DROP, "model.start"),
    (ALL, "model T * *", DROP, "list of"),
    (ALL, "model O *", DROP, "list of"),
    (ALL, "model r * *", DROP, "list of"),
    (ALL, "model states *", to(0), "not text"),
    (ALL, "model *", DROP, "fields"),
    (ALL, "model discount", to("2"), "outside"),
    (ALL, "model discount", to("-1/2"), "outside"),
    (FINITE + OPTIMAL, "model discount", shifted("-1/100"), ""),
    (FINITE + OPTIMAL, "model r * *", shifted(1), ""),
    (OPTIMAL, "model discount", to("1"), "not below 1"),
    # rule_value
    (ALL, "{claim} value", shifted("1e-40"), ".value"),
    (ALL, "{claim} value", shifted("-1e-40"), ".value"),
    # rule_plan
    (FINITE, "{stage} plans * 0", to(-1), "index"),
    (FINITE, "{stage} plans * 0", to(3), "index"),
    (FINITE, "{stage} plans * 1 *", to(-1), "index"),
    (FINITE, "{stage} plans * 1 *", to(99), "index"),
    (FINITE, "{stage} plans * 1 *", to(True), "index"),
    (FINITE, "{stage} plans * 1 *", DROP, "list of"),
    (FINITE, "{stage} plans * 0", lambda a: (a + 1) % 3, ""),
    (FINITE, "{stage} plans *", DROP, ""),
    (FINITE, "{stage} plans", to([]), "not empty"),
    # rule_witness
    *witness_spoils(THREE, "{finite_minimal}"),
    *witness_spoils(THREE_OPTIMAL, "{infinite_minimal}"),
    (THREE, "{finite_minimal} witnesses", reverse, "strictly best"),
    (THREE_OPTIMAL, "{infinite_minimal} witnesses", reverse, "strictly best"),
    # rule_chain
    (TWO, "{stage} plans", reverse, "does not cross"),
    (TWO, "{stage} plans", lambda plans: plans + plans[-1:], "does not cross"),
    # rule_mixture
    *mixture_spoils(THREE, f"{COVER} sums *"),
    *mixture_spoils(THREE, f"{COVER} projections * *"),
    *mixture_spoils(THREE_OPTIMAL, "{upper} cover * sums *"),
    # rule_conflict
    (THREE, f"{COVER} pairs * * 1 *", to("-1"), "negative"),
    (THREE, f"{COVER} pairs * * 1", zeros, "all zero"),
    (THREE, f"{COVER} pairs * * 0 * 0", to(-1), "index"),
    (THREE, f"{COVER} pairs * * 0 * 0", to(3), "index"),
    (THREE, f"{COVER} pairs * * 0 * 1", to(-1), "index"),
    (THREE, f"{COVER} pairs * * 0 * 1", to(99), "index"),
    (THREE, f"{COVER} pairs * * 0 *", DROP, "list of"),
    (THREE, f"{COVER} pairs * *", lambda conflict: [conflict[0][:1], ["1"]], "positive somewhere"),
    # rule_cover
    (THREE, COVER, DROP, "list of"),
    (THREE, f"{COVER} sums *", DROP, "list of"),
    (THREE, f"{COVER} sums *", to(None), "list of"),
    (THREE, f"{COVER} pairs *", DROP, "list of"),
    (THREE, f"{COVER} pairs * *", DROP, "list of"),
    (THREE, f"{COVER} pairs * *", to(None), "list of"),
    (THREE, f"{COVER} projections *", DROP, "list of"),
    (THREE, f"{COVER} projections * *", DROP, "list of"),
    (THREE, f"{COVER} projections *", lambda reasons: [only(0)] * len(reasons), "absent"),
    (THREE, "{last_stage} cover 1 sums", reverse, "mixture is below"),
    # rule_ends
    (TWO, COVER, DROP, "list of"),
    (TWO, f"{COVER} *", DROP, "list of"),
    (TWO, f"{COVER} * *", DROP, "list of"),
    (TWO, f"{COVER} * *", to(-1), "index"),
    (TWO, f"{COVER} * *", to(99), "index"),
    (TWO, "{last_stage} cover * 0 *", lambda i: (i + 2) % 5, "not the best"),
    (TWO_OPTIMAL, "{upper} cover * 0 *", lambda i: (i + 4) % 9, "not the best"),
    # Every claim
    (ALL, "{claim} vectors", to([]), "not empty"),
    (ALL, "{claim} vectors * *", DROP, "list of"),
    (ALL, "{claim} *", DROP, "fields"),
    (ALL, "{claim}", lambda claim: claim | {"note": "1"}, "fields"),
    # finite-optimum
    (FINITE, "{finite} vectors * *", shifted("1e-40"), "not its plan's vector"),
    (FINITE, "{finite} vectors * *", shifted("-1e-40"), "not its plan's vector"),
    (FINITE, "{finite} vectors *", DROP, "list of"),
    (FINITE, "{finite} horizon", lambda h: h + 1, "list of"),
    (FINITE, "{finite} horizon", lambda h: h - 1, "list of"),
    (FINITE, "{finite} horizon", to(-1), "index"),
    (FINITE, "{finite} horizon", to(10**5000), "index"),
    (FINITE, "{finite} terminal * *", shifted(1), ""),
    (FINITE, "{finite} terminal", to([]), "not empty"),
    (FINITE, "{stage}", DROP, "list of"),
    # lower-bound
    (OPTIMAL, "{lower} nodes * *", shifted(1), "no node's vector"),
    (OPTIMAL, "{lower} nodes *", DROP, ""),
    (OPTIMAL, "{lower} plans *", DROP, "list of"),
    (OPTIMAL, "{lower} plans * 0", lambda a: int(not a), "exceeds what its plan earns"),
    (OPTIMAL, "{lower} plans * 1 *", to(-1), "index"),
    (OPTIMAL, "{lower} plans * 1 *", to(99), "index"),
    # upper-bound
    (OPTIMAL, "{upper_claim} width", to("-1"), "negative"),
    (OPTIMAL, "{upper} cover *", DROP, "list of"),
    (["bounded"], "{upper_claim} width", to("0"), "rises above"),
    (["bounded"], "{upper_claim} width", lambda w: str(F(w) / 2), "rises above"),
]
ONE_VERSION = {
    1: [
        (ALL, "model start", zeros, "does not sum to 1"),
        (ALL, "model T * *", zeros, "does not sum to 1"),
        *witness_spoils(THREE, "proof *"),
        (THREE, "proof 1 witnesses", reverse, "stage 1, witness 0: the vector is not strictly best"),
        (THREE, "proof 2 witnesses", reverse, "stage 2, witness 0: the vector is not strictly best"),
        (TWO, "proof *", lambda stage: stage | {"witnesses": []}, "no witnesses"),
        (ALL, "claim vectors * *", shifted("1e-40"), "claim.vectors"),
        (ALL, "claim vectors * *", shifted("-1e-40"), "claim.vectors"),
        (ALL, "claim vectors *", DROP, ""),
    ],
    2: [
        (ALL, "model T * * * 0", to(-1), "index"),
        (ALL, "model T * * * 0", to(3), "index"),
        (ALL, "model O * * * 0", to(3), "index"),
        (ALL, "model start * 0", to(3), "index"),
        (ALL, "model O * * * 1", to("0"), "listed zero"),
        (ALL, "model T * *", lambda row: row + row[-1:], "above the one before"),
        (ALL, "model T * *", to([]), "sum to 1"),
        (TWO, "model O * *", reverse, "above the one before"),
        (ALL, "claims", to([]), "not empty"),
        (ALL, "claims *", to("minimal"), "its kind"),
        (TWO, "claims 1 proof", to({"witnesses": []}), "no witnesses"),
        (TWO, "claims 1 vectors", reverse, "does not cross"),
        (OPTIMAL, "claims 0 vectors * *", shifted("-1e-40"), "no node's vector"),
        (OPTIMAL, "claims 1 vectors * *", shifted("-1e-40"), "claims[1]"),
        (OPTIMAL, "claims 1 vectors *", DROP, "claims[1]"),
        (["bounded"], "claims 1 width", lambda w: str(F(w) * F(9, 10)), "rises above"),
    ],
}


def spoiled_cases():
    for version, places in PLACES.items():
        for names, pattern, change, cause in BOTH_VERSIONS + ONE_VERSION[version]:
            place = pattern.format(**places)
            for name in names:
                yield pytest.param(version, name, place, change, cause, id=f"v{version}, {name}, {place}, {cause}")


@pytest.mark.parametrize(("version", "name", "pattern", "change", "cause"), list(spoiled_cases()))
def test_each_rule_rejects_at_its_first_middle_and_last_index(version, name, pattern, change, cause):
    found = matching(valid(name, version), pattern)
    for path in {found[0], found[len(found) // 2], found[-1]}:
        verdict = check(spoil(valid(name, version), path, change))
        assert not verdict.passed, path
        assert cause in verdict.failure, path


@pytest.mark.parametrize("version", PLACES)
def test_a_choice_cannot_be_refuted_by_itself(version):
    certificate = valid("three-states-h3", version)
    first = matching(certificate, f"{COVER} pairs 0".format(**PLACES[version]))[0]
    assert "against itself" in check(spoil(certificate, first, to([[[[0, 0]], ["1"]]]))).failure


@pytest.mark.parametrize("version", PLACES)
def test_a_choice_cannot_be_refuted_by_its_copy(version):
    certificate = valid("three-states-optimal", version)  # its first action sends every state to one state
    (path,) = matching(certificate, "{upper} cover 0 projections 1".format(**PLACES[version]))
    assert "repeated" in check(spoil(certificate, path, lambda reasons: [None] * len(reasons))).failure


@pytest.mark.parametrize("version", PLACES)
def test_inflated_infinite_values_are_rejected(version):
    certificate = valid("optimal", version)
    for pattern in ("{claim} vectors * *", "{lower} nodes * *", "{claim} value"):
        for path in matching(certificate, pattern.format(**PLACES[version])):
            spoil(certificate, path, shifted("1e-30"))
    assert "exceeds what its plan earns" in check(certificate).failure


@pytest.mark.parametrize(
    "word",
    ["1.0", "+1", "01", "-0", "1/0", "1/-2", " 1", "1\n", "1e3", "1_0", "\N{ARABIC-INDIC DIGIT ONE}", "", 1, None],
)
def test_the_grammar_of_numbers_is_strict(word):
    assert "expected a number" in check(spoil(valid("finite"), ("model", "discount"), to(word))).failure
