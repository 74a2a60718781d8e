"""Notebook display for result types, without importing the layer that draws them."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayable:
    """The package's `__init__` supplies the renderer, which loads `teach` on first use."""

    renderer: ClassVar[Callable[[Any], dict[str, str]] | None] = None

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        return Displayable.renderer(self) if Displayable.renderer else {}
