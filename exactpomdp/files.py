"""Reading text, and writing it so that no file is ever lost or left in part."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

from exactpomdp.errors import FormatError, InputError

FilePath: TypeAlias = str | os.PathLike[str]
MAX_BYTES = 1 << 30
_PIECE = 1 << 20


def read_text(path: FilePath) -> str:
    """A byte that is not UTF-8 becomes U+FFFD: harmless in a comment, and an error anywhere else."""
    source = str(path)
    pieces: list[str] = []
    try:
        size = os.path.getsize(path)
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            # A pipe has no size to ask for, and one read of the whole limit would reserve that much memory.
            while size <= MAX_BYTES and (piece := file.read(_PIECE)):
                if "\0" in piece:
                    raise FormatError("this is not UTF-8 text (UTF-16, or compressed?): save it as UTF-8", source)
                size = max(size, len(pieces) * _PIECE + len(piece))
                pieces.append(piece)
    except OSError as error:
        raise FormatError(f"cannot be read: {error.strerror}", source, kind="unreadable") from None
    if size > MAX_BYTES:
        raise FormatError("the file is past the limit of 1 GiB", source, kind="limit")
    text = "".join(pieces)
    if not text or text.isspace():
        raise FormatError("the file is empty", source, kind="empty")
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
def located(source: str, line: int | None = None) -> Iterator[None]:
    """Give any input error inside a file and line."""
    try:
        yield
    except FormatError:
        raise
    except InputError as error:
        raise FormatError(str(error), source, line, error.kind) from None


def _is_device(path: FilePath) -> bool:
    """A device or a pipe, which is written to and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _is_read_only(path: Path) -> bool:
    # The owner's bit counts for an administrator too, whom the system would let write anything.
    return path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def check_writable(path: FilePath, *, force: bool = False) -> None:
    """Refuse what `write_atomically` would refuse. Call it before long work."""
    if _is_device(path):
        return
    target = Path(os.path.realpath(path))
    if os.path.isdir(target) or not os.path.basename(path):
        raise InputError(f"{path} cannot be written: it names a folder")
    if not (os.path.isdir(target.parent) and os.access(target.parent, os.W_OK)):
        raise InputError(f"{path} cannot be written: its folder is missing or read-only")
    try:
        is_protected = _is_read_only(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
    if is_protected and not force:
        raise InputError(f"{path} is read-only, so it is kept: choose another name, or use --force on the command line")


def write_atomically(path: FilePath, content: str | bytes, *, force: bool = False) -> None:
    """Readers see the old file or the whole new one, never a part. Only `force` replaces a read-only file."""
    check_writable(path, force=force)
    data = content.encode() if isinstance(content, str) else content
    try:
        if _is_device(path):
            Path(path).write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None


def _replace(target: Path, data: bytes) -> None:
    scratch = target.parent / f".{os.urandom(16).hex()}.tmp"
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


def holds(path: FilePath, text: str) -> bool:
    """Whether the file has exactly this content, so that replacing it loses nothing."""
    data = text.encode()
    try:
        return os.path.getsize(path) == len(data) and Path(path).read_bytes() == data
    except OSError:
        return False
