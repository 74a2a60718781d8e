"""SARSOP's `.policy` files: alpha vectors in XML."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from exactpomdp.clock import checkpoint
from exactpomdp.errors import FormatError, InputError
from exactpomdp.files import located
from exactpomdp.formats.alpha import LabelledVectors
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Vector, clip, exact

_FACTORED = "factored models are not read"


def _index(word: str | None, what: str) -> int:
    if word is None or not word.strip().isdecimal() or len(word) > 12:
        raise InputError(f"{what} must be a whole number, not {clip(word)}")
    return int(word)


def _vector(element: Element, model: POMDP, read: Callable[[str], Fraction]) -> Vector:
    size = len(model.states)
    if element.tag == "Vector" and not len(element):
        values = (element.text or "").split()
        if len(values) != size:
            raise InputError(f"it has {len(values)} values, but the model has {size} states")
        return tuple(map(read, values))
    if element.tag != "SparseVector" or (element.text or "").strip():
        raise InputError(f"expected <Vector> with values or <SparseVector> with entries, not this <{element.tag}>")
    vector = [ZERO] * size
    for entry in element:
        words = "".join(entry.itertext()).split()
        if entry.tag != "Entry" or len(words) != 2:
            raise InputError("each <Entry> must hold an index and a value")
        vector[model.states.find(_index(words[0], "an entry's index"))] = read(words[1])
    return tuple(vector)


def _block(root: Element, model: POMDP) -> Element:
    """The element that holds the vectors, once its attributes are found to fit the model."""
    if root.tag.lower().endswith("pomdpx"):
        raise InputError(f"this is a POMDPX model, not a policy, and {_FACTORED}")
    blocks = root.findall("AlphaVector")
    if root.tag != "Policy" or len(blocks) != 1:
        raise InputError("expected a <Policy> that holds one <AlphaVector>")
    block = blocks[0]
    observed_count = _index(block.get("numObsValue", "1"), "numObsValue")
    if observed_count != 1 or any(_index(element.get("obsValue", "0"), "obsValue") for element in block):
        raise InputError(f"the policy has several fully observed states, and {_FACTORED}")
    length = _index(block.get("vectorLength"), "vectorLength")
    if length != len(model.states):
        raise InputError(f"the vectors have {length} values, but the model has {len(model.states)} states")
    count = _index(block.get("numVectors", str(len(block))), "numVectors")
    if count != len(block):
        raise InputError(f"numVectors is {count}, but the file holds {len(block)} vectors")
    if count == 0:
        raise InputError("the file holds no vectors")
    return block


def parse_policy(text: str, model: POMDP, source: str = "") -> LabelledVectors:
    try:
        root = fromstring(text.strip())
    except DefusedXmlException:
        raise FormatError("XML entities and external references are not read", source) from None
    except ParseError as error:
        raise FormatError(f"this is not complete, valid XML: {error}", source) from None
    result, read = LabelledVectors([], []), cache(exact)
    with located(source):
        for i, element in enumerate(_block(root, model)):
            checkpoint()
            try:
                result.vectors.append(_vector(element, model, read))
                result.actions.append(_index(element.get("action"), "its action"))
            except InputError as error:
                raise InputError(f"vector {i}: {error}") from None
    return result
