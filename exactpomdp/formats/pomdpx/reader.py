"""Reads a POMDPX file into a flat specification, with every decimal taken exactly."""

from fractions import Fraction

from exactpomdp.errors import FormatError, InputError
from exactpomdp.files import located
from exactpomdp.formats.pomdpx.elements import ElementError, check_content, only_child, optional_child, single_number
from exactpomdp.formats.pomdpx.factors import SECTIONS, Factor, read_factors
from exactpomdp.formats.pomdpx.flattening import Flattening
from exactpomdp.formats.pomdpx.variables import Variables, joint_names, joint_size
from exactpomdp.formats.pomdpx.work import Work
from exactpomdp.formats.xml import Element, parse_xml
from exactpomdp.model.rewards import RewardRules
from exactpomdp.model.specification import Specification, read_discount
from exactpomdp.model.tables import uniform
from exactpomdp.rational import clip


def read_specification(text: str, source: str, discount: Fraction | None) -> Specification:
    """A `discount` replaces the text's."""
    root = parse_xml(text, source)
    with located(source):
        try:
            return _read(root, discount)
        except ElementError as error:
            raise FormatError(str(error), source, error.line, error.kind) from None


def _read(root: Element, discount: Fraction | None) -> Specification:
    _check_root(root)
    written_discount = optional_child(root, "Discount")
    if discount is None:
        discount = _discount(root, written_discount)
    work = Work()
    variables = Variables(only_child(root, "Variable"), work)

    def factors(tag: str, is_needed: bool = True) -> list[Factor]:
        section = only_child(root, tag) if is_needed else optional_child(root, tag)
        return [] if section is None else read_factors(section, variables, work)

    starting = factors("InitialStateBelief", is_needed=variables.observed != variables.current)
    moving = factors("StateTransitionFunction")
    sensing = factors("ObsFunction", is_needed=bool(variables.observations))
    rewarding = factors("RewardFunction")

    states = joint_names(variables.current, "state")
    flattening = Flattening(variables, work)
    start = flattening.start(starting) if starting else uniform(range(len(states)))
    transition, sensor = flattening.tables(moving, sensing)
    return Specification(
        states=states,
        actions=joint_names(variables.actions, "action"),
        observations=joint_names(variables.observed + variables.observations, "observation"),
        discount=discount,
        start=start,
        transition=transition,
        sensor=sensor,
        rewards=RewardRules(flattening.reward_rules(rewarding, transition, sensor)),
        seen=_seen(variables),
        is_rounded=True,
    )


def _check_root(root: Element) -> None:
    if root.tag != "pomdpx":
        found = "a SARSOP policy" if root.tag == "Policy" else f"XML with the root {clip(root.tag)}"
        raise ElementError(root, f"this is {found}, not a model: the root of a POMDPX file is <pomdpx>")
    about_schemas = [name for name in root.attributes if name.startswith(("xmlns", "xsi:"))]
    check_content(root, ["Description", "Discount", "Variable", *SECTIONS], ["version", "id", *about_schemas])


def _discount(root: Element, element: Element | None) -> Fraction:
    if element is None:
        message = "there is no <Discount>: add one, or pass --discount (discount= in Python)"
        raise ElementError(root, message, "no-discount")
    number = single_number(element)
    try:
        return read_discount(number)
    except InputError as error:
        raise ElementError(element, str(error), error.kind) from None


def _seen(variables: Variables) -> tuple[str, ...] | None:
    names = joint_names(variables.observed, "state")
    if len(names) == 1:
        return None
    hidden_count = joint_size(variables.current) // len(names)
    return tuple(name for name in names for _ in range(hidden_count))
