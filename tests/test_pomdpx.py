"""Reading POMDPX: files worked by hand, other people's files, bad files and limits."""

import re
from fractions import Fraction
from random import Random

import pytest
from helpers import CORPUS, INPUTS, needs_corpus, run_python

import exactpomdp as ep
from exactpomdp import clock

TEXT = (INPUTS / "doors.pomdpx").read_text()
DOORS = ep.POMDP(
    states=["s0_shut", "s0_open", "s1_shut", "s1_open"],
    actions=["wait", "go"],
    observations=["s0_quiet", "s0_loud", "s1_quiet", "s1_loud"],
    transition={"wait": "identity", "go": [[1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]]},
    observation=[[0.9, 0.1, 0, 0], [0.25, 0.75, 0, 0], [0, 0, 0.9, 0.1], [0, 0, 0.25, 0.75]],
    reward={"go": [-1.5, 4, 4, 4]},
    discount=0.5,
    start=[0.5, 0.5, 0, 0],
    seen=["s0", "s0", "s1", "s1"],
)


def changed(old, new, text=TEXT):
    assert old in text
    return text.replace(old, new)


def without(tag, text=TEXT):
    return re.sub(f"<{tag}[ >].*</{tag}>", "", text, flags=re.DOTALL)


def entry(instance, table, tag="ProbTable"):
    return f"<Entry><Instance>{instance}</Instance><{tag}>{table}</{tag}></Entry>"


def factor(own, parents, content, kind="TBL", tag="CondProb"):
    return f'<{tag}><Var>{own}</Var><Parent>{parents}</Parent><Parameter type="{kind}">{content}</Parameter></{tag}>'


def hidden_model(sizes, moving, rewards=None):
    """Hidden variables x0, x1, ..., called y0, y1, ... after a step. They start at s0."""
    declared = starting = ""
    for k, size in enumerate(sizes):
        declared += f'<StateVar vnamePrev="x{k}" vnameCurr="y{k}"><NumValues>{size}</NumValues></StateVar>'
        starting += factor(f"x{k}", "null", entry("s0", 1))
    return (
        f'<pomdpx><Discount>1</Discount><Variable>{declared}<ActionVar vname="a"><NumValues>1</NumValues></ActionVar>'
        f'<RewardVar vname="r"/></Variable><InitialStateBelief>{starting}</InitialStateBelief>'
        f"<StateTransitionFunction>{moving}</StateTransitionFunction>"
        f"<RewardFunction>{rewards or factor('r', 'null', '', tag='Func')}</RewardFunction></pomdpx>"
    )


def test_a_file_is_known_by_its_content_and_flattened_as_by_hand(tmp_path):
    (tmp_path / "doors.pomdp").write_text(TEXT)
    model = ep.load(tmp_path / "doors.pomdp")
    assert model == DOORS
    assert model.observation_rows[0][0] is model.observation_rows[1][0]
    assert ep.load_mdp(tmp_path / "doors.pomdp") == ep.MDP.underlying(DOORS)
    assert ep.loads(without("Discount"), discount="1/2") == DOORS


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('id="doors"', "xmlns:='http://www.w3.org/2001/XMLSchema-instance' xsi:noNamespaceSchemaLocation='p.xsd'"),
        ("UTF-8", "ISO-8859-1"),
        ("<?xml", "\ufeff\n <?xml"),
        ("<Discount>", "<Description>Caf\ufffd <b>doors</b></Description><Discount>"),
        ("0.9 0.1 0.25 0.75", "9e-01 1.0E-1\n.25 <!-- open -->\t+0.75"),
        ("identity", "1 -0.0 0 1"),
        ("identity", " Identity "),
        ('"door1">', '"door1" fullyObs="False">'),
        ("ValueTable", "ProbTable"),
        ("s0 -", "s0 *"),
    ],
)
def test_other_spellings_give_the_same_model(old, new):
    assert ep.loads(changed(old, new)) == DOORS


@pytest.mark.parametrize(("name", "value"), [("lamp", 2), ("seen-at-start", 2), ("two-rewards", 22)])
def test_values_of_small_files(name, value):
    """Each earns the same at every step, so with a discount of 1/2 the first step earns half of the value."""
    model = ep.load(INPUTS / f"{name}.pomdpx")
    parts = [model.start] if name == "lamp" else [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]]
    first_step = sum(ep.value(model, horizon=1, belief=part).value for part in parts) / len(parts)
    assert first_step * 2 == value


def test_names_are_normalised_and_never_collide():
    accented = changed(">shut open<", ">ferme\u0301 open<", changed('"shut"', '"ferm\u00e9"'))
    assert ep.loads(accented).states[0] == "s0_ferm\u00e9"
    text = hidden_model([2, 2], factor("y0 y1", "x0 x1", entry("- - - -", "identity")))
    for values in ("s0 s0_a", "s0 a_s0"):
        text = text.replace("<NumValues>2</NumValues>", f"<ValueEnum>{values}</ValueEnum>", 1)
    model = ep.loads(text)
    assert model.states == ("s0-s0", "s0-a_s0", "s0_a-s0", "s0_a-a_s0")
    assert model.transition_rows == (tuple(((s, 1),) for s in range(4)),)
    assert model.observations == ("none",)


def test_a_fully_observed_model_needs_no_start_and_no_observations():
    text = changed('"door1">', '"door1" fullyObs="true">')
    model = ep.loads(without("ObsVar", without("ObsFunction", without("InitialStateBelief", text))))
    assert (
        model.states == model.observations == model.specification.seen == ("shut_s0", "shut_s1", "open_s0", "open_s1")
    )
    assert model.start == (Fraction(1, 4),) * 4


def test_impossible_observed_values_need_no_row():
    start = factor("room0", "null", entry("s0", 1)) + factor("door0", "room0", entry("s0 *", 0.5))
    text = changed(
        "</Variable>", f"</Variable><InitialStateBelief>{start}</InitialStateBelief>", without("InitialStateBelief")
    )
    assert ep.loads(text) == DOORS


def test_rounded_rows_are_rescaled_or_kept():
    text = changed("0.9 0.1", "0.9 0.09999")
    assert ep.loads(text).O[0][0][:2] == (Fraction(90000, 99999), Fraction(9999, 99999))
    assert ep.loads(text, as_written=True).O[0][0][1] == Fraction(9999, 100000)
    rounded = "".join(factor(f"y{k}", "null", entry("*", "0.33333")) for k in range(2))
    with pytest.raises(ep.FormatError, match="rounding errors of this section's factors add up"):
        ep.loads(hidden_model([3, 3], rounded))


BAD = [
    ("</pomdpx>", "", 41, "valid XML"),
    ("<pomdpx ", '<!DOCTYPE a [<!ENTITY b "1">]><pomdpx ', None, "entities"),
    ("pomdpx", "Policy", 2, "a SARSOP policy"),
    ('id="doors"', 'values="cost"', 2, "unknown attribute 'values'"),
    ("<Discount>0.5</Discount>", "", 2, "no <Discount>"),
    ("<Discount>0.5", "<Discount>1.5", 3, r"must lie in \[0, 1\]"),
    ("<Discount>0.5", "<Discount>0,5", 3, "with a point"),
    ("<Discount>0.5", '<Discount exact="1/3">0.5', 3, "exact disagrees"),
    ("</Discount>", "</Discount>\n<Discount>1</Discount>", 4, "already has <Discount> on line 3"),
    ("</Discount>", "</Discount><Horizon>3</Horizon>", 3, "unexpected element 'Horizon'"),
    ('"true"', '"True"', 6, "SARSOP would take as false"),
    ('"true"', '"1"', 6, "SARSOP would take as false"),
    ("fullyObs", "fullyobs", 6, "unknown attribute 'fullyobs'"),
    ("shut open", "shut shut", 5, "used twice"),
    ("shut open", "shut -", 5, "wildcards"),
    ("shut open", "shut \ufffdpen", 5, r"not UTF-8 \(Latin-1\?\): save it as UTF-8"),
    ('vname="gain"', 'vname="act"', 9, "used twice"),
    ('vname="gain"', 'vname="null"', 9, "cannot name a variable"),
    (">2<", ">2.0<", 6, "whole number"),
    (">2<", ">0<", 6, "at least one value"),
    (">2<", ">60000<", 4, "120,000 states, which is past the limit of 100,000"),
    ("</NumValues>", "</NumValues><ValueEnum>a b</ValueEnum>", 6, "one too many"),
    ("<RewardVar", '<RewardVar vname="more"/><RewardVar', 35, "no <Func> for more"),
    ("room0 door0</Var>", "room1 door0</Var>", 12, "room1 is a state variable's vnameCurr"),
    ("<Var>door1", "<Var>door", 17, "unknown variable 'door'"),
    ("<Var>room1", "<Var>door1", 20, "already given on line 17"),
    ("act room0 door0", "act room0 door1", 20, "room1 cannot depend on door1"),
    ("act room0 door0", "act room0 room0", 20, "twice"),
    ("act door1", "act door0", 31, "door0 is a state variable's vnamePrev"),
    ("s0 -", "0 -", 13, "room0 has no value '0'"),
    ("s0 -", "s0 open", 13, "uniform needs"),
    ("s0 -", "-", 13, r"one word for each of \(room0 door0\)"),
    (">- -<", ">* -<", 18, "identity needs a square table"),
    ("identity", "identity 1", 18, "not a number"),
    ("0.25 0.75", "0.25", 32, "needs 4 numbers, but has 3"),
    ("0.25 0.75", "1.25 -0.25", 32, "outside"),
    ("0.25 0.75", "0.25 0.7", 31, "sound given act=wait, door1=open sums to 19/20"),
    ("0.25 0.75", "1/4 749999/1000000", 31, "sums to"),
    ("* - -", "wait - -", 31, "act=go, door1=shut sums to 0, not 1; no entry"),
    ("-1.5 4", "uniform", 37, "cannot give rewards"),
    ("-1.5 4", "-Inf 4", 37, "finite"),
    ("4</ValueTable>", "4</ValueTable> 5", 37, "unexpected text '5'"),
    ('"DD"', '"CONT"', 20, "TBL or DD"),
    ('"DD"', '"TBL"', 21, "unexpected element 'DAG'"),
    ('<Node var="door0">', '<Node var="door1">', 23, "cannot test 'door1'"),
    ('val="open"', 'val="shut"', 25, "already has an edge"),
    ('id="stay"', 'id="remain"', 22, "no template 'stay'"),
    ('"persistent" var="room1"', '"template" idref="stay"', 27, "cycle"),
    ('"persistent" var="room1"', '"persistent" var="room0"', 27, "not the parent room0"),
    ('"persistent" var="room1"', '"uniform" var="room1" val="s0"', 27, "unknown attribute 'val'"),
    ('"persistent"', '"constant"', 27, "unknown <SubDAG> type"),
    ("act room0 door0", "act door0", 27, "vnamePrev is in <Parent>"),
]


@pytest.mark.parametrize(("old", "new", "line", "cause"), BAD)
def test_errors_give_the_line_and_the_cause(old, new, line, cause):
    with pytest.raises(ep.FormatError, match=cause) as caught:
        ep.loads(changed(old, new), source="m.pomdpx")
    assert caught.value.line == line
    assert str(caught.value).startswith("m.pomdpx")


@pytest.mark.parametrize("tag", ["InitialStateBelief", "StateTransitionFunction", "ObsFunction", "RewardFunction"])
def test_a_missing_section_is_refused(tag):
    with pytest.raises(ep.FormatError, match=f"needs <{tag}>"):
        ep.loads(without(tag))


def test_an_identity_that_would_cross_variables_is_refused():
    with pytest.raises(ep.FormatError, match="would copy x1 to y0"):
        ep.loads(hidden_model([2, 2], factor("y0 y1", "x1 x0", entry("- - - -", "identity"))))


def test_a_fuzzer_finds_only_format_errors():
    random = Random(0)
    texts = [TEXT[:k] for k in range(0, len(TEXT), 7)]
    for pattern in (r"[\w.*-]+", r"<(\w+)[^<>]*>[^<>]*</\1>|<[^<>]*/>", r' \w+="\w*"', r"<Entry>.*|<Edge.*</Edge>"):
        spans = [match.span() for match in re.finditer(pattern, TEXT)]
        texts += [TEXT[:start] + TEXT[end:] for start, end in spans]
        for _ in range(500):
            (a, b), (c, d) = sorted(random.sample(spans, 2))
            texts.append(TEXT[:a] + TEXT[c:d] + TEXT[b:c] + TEXT[a:b] + TEXT[d:])
            texts.append(TEXT[:a] + TEXT[c:d] + TEXT[b:])
    refused = 0
    for text in texts:
        try:
            ep.loads(text)
        except ep.FormatError:
            refused += 1
    assert len(texts) / 2 < refused < len(texts)


# Size


def test_a_large_sparse_file_is_never_states_by_states():
    size = 10_000
    moves = entry("* *", 0) + entry("- -", "identity")
    for s in range(1, size):
        moves += entry(f"s{s} s{s}", 0.5) + entry(f"s{s} s{s - 1}", 0.5)
    rewards = factor("r", "x0 y0", entry("* s0", 2, "ValueTable"), tag="Func")
    with clock.time_limit(20):
        model = ep.loads(hidden_model([size], factor("y0", "x0", moves), rewards))
    assert model.transition_rows[0][77] == ((76, Fraction(1, 2)), (77, Fraction(1, 2)))
    assert model.r[0][:3] == (2, 1, 0)


def test_too_many_entries_are_refused_before_they_are_multiplied():
    noisy = "".join(factor(f"y{k}", f"x{k}", entry("- -", "0.9 0.1 0.2 0.8")) for k in range(16))
    with clock.time_limit(5), pytest.raises(ep.FormatError, match="5,000,000 nonzero") as caught:
        ep.loads(hidden_model([2] * 16, noisy))
    assert caught.value.kind == "limit"


def chain_of_templates(length):
    """Each uses the next twice, so written out they would have 2 ** length leaves."""
    text = '<DAG><SubDAG type="template" idref="t0"/></DAG>'
    for k in range(length):
        edges = "".join(f'<Edge val="s{v}"><SubDAG type="template" idref="t{k + 1}"/></Edge>' for v in range(2))
        text += f'<SubDAGTemplate id="t{k}"><Node var="y0">{edges}</Node></SubDAGTemplate>'
    text += f'<SubDAGTemplate id="t{length}"><Terminal>0.5</Terminal></SubDAGTemplate>'
    return hidden_model([2], factor("y0", "x0", text, "DD"))


def test_templates_cannot_blow_up(monkeypatch):
    assert ep.loads(chain_of_templates(45)).T[0][0] == (Fraction(1, 2), Fraction(1, 2))
    with pytest.raises(ep.FormatError, match="deeper than the limit"):
        ep.loads(chain_of_templates(2000))
    monkeypatch.setattr("exactpomdp.formats.pomdpx.work.MAX_STEPS", 100)
    with pytest.raises(ep.FormatError, match="limit of 100 steps"):
        ep.loads(chain_of_templates(45))


def test_the_xml_code_is_imported_only_for_xml():
    script = "import sys, exactpomdp as ep; ep.loads(ep.dumps(ep.examples.tiger())); print(*sys.modules)"
    assert not re.search("pomdpx|defusedxml", run_python(script))


# Other people's files


@needs_corpus()
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Hallway", (60, 5, 21)),
        ("RockSample_7_8", (50 * 2**8, 13, 50 * 2)),
        ("TagAvoid", (29 * 30, 5, 29 * 30)),
        ("julia-tiger", (2, 3, 2)),
    ],
)
def test_public_files_load(name, shape):
    model = ep.load(CORPUS / "pomdpx" / f"{name}.pomdpx")
    assert (len(model.states), len(model.actions), len(model.observations)) == shape


@needs_corpus()
@pytest.mark.parametrize("name", ["Tiger", "sarsopjl-tiger"])
def test_public_tigers_are_the_tiger(name, tiger):
    model = ep.load(CORPUS / "pomdpx" / f"{name}.pomdpx")
    assert (model.T, model.O, model.r) == (tiger.T, tiger.O, tiger.r)


@needs_corpus()
def test_the_largest_rocksample_is_refused_at_once():
    with clock.time_limit(5), pytest.raises(ep.FormatError, match="249,856 states, which is past the limit of 100,000"):
        ep.load(CORPUS / "pomdpx" / "RockSample_11_11.pomdpx")


@needs_corpus()
def test_hallway_has_the_values_of_its_pomdp_file():
    factored, flat = ep.load(CORPUS / "pomdpx" / "Hallway.pomdpx"), ep.load(CORPUS / "models" / "hallway.POMDP")
    for horizon in (1, 2, 3):
        assert abs(ep.value(factored, horizon=horizon).value - ep.value(flat, horizon=horizon).value) < 1e-6


@needs_corpus()
def test_julias_policy_passes(cli):
    result = cli("verify", CORPUS / "pomdpx" / "julia-tiger.pomdpx", CORPUS / "pomdpx" / "julia-tiger.policy")
    assert result.status == 0, result.out
