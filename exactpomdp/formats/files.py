"""Reading text, and writing it atomically."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

from exactpomdp.errors import FormatError, InputError

FilePath: TypeAlias = str | os.PathLike[str]
MAX_BYTES = 1 << 30


def read_text(path: FilePath) -> str:
    """A byte that is not UTF-8 becomes U+FFFD: harmless in a comment, and an error anywhere else."""
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise FormatError("the file is past the limit of 1 GiB", str(path), kind="limit")
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES)
    except OSError as error:
        raise FormatError(f"cannot be read: {error.strerror}", str(path), kind="unreadable") from None
    if "\0" in text:
        raise FormatError("this is not UTF-8 text (UTF-16, or compressed?): save it as UTF-8", str(path))
    if not text.strip():
        raise FormatError("the file is empty", str(path), kind="empty")
    return text


def parse_json(text: str, source: str) -> Any:
    """Decimals are kept as they are written."""
    try:
        return json.loads(text, parse_float=str, parse_constant=Decimal)
    except json.JSONDecodeError as error:
        raise FormatError(f"this is not complete, valid JSON: {error.msg}", source, error.lineno) from None
    except (ValueError, RecursionError):
        raise FormatError("the JSON has an oversized integer or is nested too deeply", source) from None


@contextmanager
def located(source: str, line: int | None = None, kind: str = "syntax") -> Iterator[None]:
    """Give any input error inside a file and line."""
    try:
        yield
    except FormatError:
        raise
    except InputError as error:
        raise FormatError(str(error), source, line, kind) from None


def check_writable(path: FilePath) -> None:
    """Fail before long work, not after it."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        cause = "it is a folder" if target.is_dir() else "its folder is missing or read-only"
        raise InputError(f"{path} cannot be written: {cause}")


def write_atomically(path: FilePath, content: str | bytes) -> None:
    """Readers see the old file or the whole new one, never a part."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or pipe must not be replaced
            Path(path).write_bytes(data)
            return
        try:
            with open(scratch, "xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
