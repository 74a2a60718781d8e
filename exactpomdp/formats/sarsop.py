"""SARSOP's `.policy` files: alpha vectors in XML.

A vector belongs to one value x of the fully observed variables, its `obsValue`, and has an entry for each value y of
the hidden ones. That is state x |Y| + y of the flat model.
"""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.files import located
from exactpomdp.formats.alpha import Plane, read_index
from exactpomdp.formats.xml import Element, parse_xml
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Vector, exact
from exactpomdp.rational.sequences import check_cells

# SARSOP writes the model's path here unescaped, whatever it holds.
_MODEL_PATH = re.compile(r'(<Policy\b[^>]{0,200}?)\smodel="[^\n]{0,5000}?"(?=\s+xmlns|\s*>|\s+\w+="|\s*\n)')


def _values(element: Element, length: int, read: Callable[[str], Fraction]) -> Vector:
    if element.tag == "Vector" and not element.children:
        words = element.text.split()
        if len(words) != length:
            raise InputError(f"it has {len(words)} values, but vectorLength is {length}")
        return tuple(map(read, words))
    if element.tag != "SparseVector" or element.text.strip():
        raise InputError(f"expected <Vector> with values or <SparseVector> with entries, not this <{element.tag}>")
    values = [ZERO] * length
    for entry in element.children:
        words = entry.text.split()
        if entry.tag != "Entry" or entry.children or len(words) != 2:
            raise InputError("each <Entry> must hold an index and a value")
        if (i := read_index(words[0], "an entry's index")) >= length:
            raise InputError(f"there is no state {i}: indices run from 0 to {length - 1}")
        values[i] = read(words[1])
    return tuple(values)


def _block(root: Element, model: POMDP) -> tuple[Element, int]:
    """The element that holds the vectors, and their length, once its attributes are found to fit the model."""
    if root.tag.lower().endswith("pomdpx"):
        raise InputError("this is a POMDPX model, not a policy")
    blocks = root.all("AlphaVector")
    if root.tag != "Policy" or len(blocks) != 1:
        raise InputError("expected a <Policy> that holds one <AlphaVector>")
    (block,) = blocks
    observed_count = read_index(block.attributes.get("numObsValue", "1"), "numObsValue")
    length = read_index(block.attributes.get("vectorLength"), "vectorLength")
    if length * observed_count != len(model.states):
        each = "" if observed_count == 1 else f" for each of {observed_count} fully observed states"
        raise InputError(f"the vectors have {length} values{each}, but the model has {len(model.states)} states")
    count = read_index(block.attributes.get("numVectors", str(len(block.children))), "numVectors")
    if count != len(block.children):
        raise InputError(f"numVectors is {count}, but the file holds {len(block.children)} vectors")
    if count == 0:
        raise InputError("the file holds no vectors")
    check_cells(count * length)
    return block, length


def parse_policy(text: str, model: POMDP, source: str = "") -> list[Plane]:
    root, read = parse_xml(_MODEL_PATH.sub(r"\1", text, count=1), source), cache(exact)
    with located(source):
        block, length = _block(root, model)
    supports = [tuple(range(first, first + length)) for first in range(0, len(model.states), length)]
    planes = []
    for i, element in enumerate(block.children):
        checkpoint()
        with located(source, element.line):
            try:
                x = read_index(element.attributes.get("obsValue", "0" if len(supports) == 1 else None), "its obsValue")
                if x >= len(supports):
                    raise InputError(f"its obsValue is {x}, but numObsValue is {len(supports)}")
                action = read_index(element.attributes.get("action"), "its action")
                planes.append(Plane(action, supports[x], _values(element, length, read)))
            except InputError as error:
                raise InputError(f"vector {i}: {error}") from None
    return planes
