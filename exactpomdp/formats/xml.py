"""XML as solvers and their front ends write it, read safely."""

from typing import NamedTuple
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.expatreader import create_parser

from exactpomdp.clock import checkpoint
from exactpomdp.errors import FormatError

_PIECE = 1 << 18


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"]
    pieces: list[str]  # of the text that stands directly inside it

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]


class _Builder(ContentHandler):
    def __init__(self) -> None:
        super().__init__()
        self.parser = create_parser()  # it leaves namespaces alone, which POMDPXFiles.jl declares wrongly
        self.parser.setContentHandler(self)
        self.open = [Element("", {}, 0, [], [])]
        self.skipped_lines = 0

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        element = Element(name, dict(attrs), (self.parser.getLineNumber() or 0) + self.skipped_lines, [], [])
        self.open[-1].children.append(element)
        self.open.append(element)

    def endElement(self, name: str) -> None:
        self.open.pop()

    def characters(self, content: str) -> None:
        self.open[-1].pieces.append(content)


def parse_xml(text: str, source: str) -> Element:
    """The root element. Entities and external references are refused."""
    builder = _Builder()
    content = text.lstrip()
    builder.skipped_lines = text.count("\n", 0, len(text) - len(content))
    try:
        for start in range(0, len(content), _PIECE):
            checkpoint()
            builder.parser.feed(content[start : start + _PIECE])
        builder.parser.close()
    except DefusedXmlException:
        raise FormatError("XML entities and external references are not read", source) from None
    except SAXParseException as error:
        line = (error.getLineNumber() or 0) + builder.skipped_lines
        raise FormatError(f"this is not complete, valid XML: {error.getMessage()}", source, line) from None
    return builder.open[0].children[0]
