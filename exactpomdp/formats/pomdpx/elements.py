"""Strict access to a file's elements: whatever is not expected is an error at its line, and is never skipped."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from exactpomdp.clock import timely
from exactpomdp.errors import InputError
from exactpomdp.formats.pomdp_writer import as_decimal
from exactpomdp.formats.xml import Element
from exactpomdp.rational import Spelled, clip, parse
from exactpomdp.rational.symbols import worth

_parse = lru_cache(4096)(parse)  # a file repeats a few numbers many times


class ElementError(InputError):
    """An error at an element. The reader adds the name of the file."""

    def __init__(self, element: Element, message: str, kind: str = "syntax") -> None:
        super().__init__(message)
        self.line = element.line
        self.kind = kind


def _check_tags(element: Element, children: Sequence[str], attributes: Sequence[str]) -> None:
    for name in element.attributes:
        if name not in attributes:
            known = f"it takes {', '.join(attributes)}" if attributes else "it takes none"
            raise ElementError(element, f"<{element.tag}> has the unknown attribute {clip(name)}: {known}")
    for child in element.children:
        if child.tag not in children:
            known = ", ".join(f"<{tag}>" for tag in children) or "no elements"
            raise ElementError(child, f"unexpected element {clip(child.tag)}: <{element.tag}> holds {known}")


def check_content(element: Element, children: Sequence[str] = (), attributes: Sequence[str] = ()) -> None:
    """The element holds no text, and no other children or attributes than these."""
    _check_tags(element, children, attributes)
    if stray := element.text.strip():
        raise ElementError(element, f"unexpected text {clip(stray)} inside <{element.tag}>")


def optional_child(element: Element, *tags: str) -> Element | None:
    found = [child for child in element.children if child.tag in tags]
    if len(found) > 1:
        first, second = found[:2]
        message = f"<{second.tag}> is one too many: <{element.tag}> already has <{first.tag}> on line {first.line}"
        raise ElementError(second, message)
    return found[0] if found else None


def only_child(element: Element, *tags: str) -> Element:
    child = optional_child(element, *tags)
    if child is None:
        raise ElementError(element, f"<{element.tag}> needs " + " or ".join(f"<{tag}>" for tag in tags))
    return child


def _split(element: Element, text: str) -> list[str]:
    if "\ufffd" in text:
        word = next(word for word in text.split() if "\ufffd" in word)
        raise ElementError(element, f"{clip(word)} shows that the file is not UTF-8 (Latin-1?): save it as UTF-8")
    return unicodedata.normalize("NFC", text).split()


def words(element: Element, attributes: Sequence[str] = ()) -> list[str]:
    """The words of an element that holds only text."""
    _check_tags(element, (), attributes)
    return _split(element, element.text)


def attribute(element: Element, name: str) -> str:
    """A required attribute, which is one word."""
    if name not in element.attributes:
        raise ElementError(element, f"<{element.tag}> needs the attribute {name}")
    given = _split(element, element.attributes[name])
    if len(given) != 1:
        raise ElementError(element, f"{name} must be one word, not {clip(element.attributes[name])}")
    return given[0]


def _parsed(element: Element, given: list[str]) -> list[Spelled]:
    try:
        return list(map(_parse, timely(given)))
    except InputError as error:
        raise ElementError(element, str(error), error.kind) from None


def numbers(element: Element) -> list[Spelled]:
    """The element's numbers. Where our writer had to round them, the attribute `exact` has the fractions."""
    shown = _parsed(element, words(element, ["exact"]))
    if "exact" not in element.attributes:
        return shown
    meant = _parsed(element, element.attributes["exact"].split())
    if [as_decimal(worth(number)) for number in meant] != shown:
        raise ElementError(element, f"the attribute exact disagrees with the text of <{element.tag}>: remove it")
    return meant


def single_number(element: Element) -> Spelled:
    given = numbers(element)
    if len(given) != 1:
        raise ElementError(element, f"<{element.tag}> needs 1 number, but has {len(given)}", "entry-count")
    return given[0]


def check_probabilities(element: Element, given: Sequence[Spelled]) -> None:
    for p in timely(given):
        if not 0 <= p <= 1:
            raise ElementError(element, f"the probability {clip(str(p))} is outside [0, 1]", "probability")
