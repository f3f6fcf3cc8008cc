"""Writing outputs without ever damaging what is already there."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from keelwatch.errors import WriteError


@dataclass(frozen=True)
class Kind:
    """A kind of output. Only a file of the same kind is ever written over."""

    name: str
    """With its article, such as "a Keelwatch model"."""
    holds: Callable[[Path], bool]
    """Whether the file at a path is of this kind."""


def opening_bytes(path: Path, size: int = 4096) -> bytes:
    """The start of a file; nothing if it cannot be read, or is a pipe that reading would drain."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""


# The name of a ZIP's first member starts at byte 30. A damaged model is known only by its suffix.
MODEL = Kind(
    "a Keelwatch model", lambda path: path.suffix.lower() == ".kw" or opening_bytes(path)[30:40] == b"model.json"
)
PAGE = Kind("a Keelwatch page", lambda path: " · Keelwatch</title>".encode() in opening_bytes(path, 16384))
NEW = Kind("a file that Keelwatch may replace", lambda path: False)


@contextmanager
def replacing(path: str | os.PathLike[str], kind: Kind = NEW) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    protect_other_kinds(path, kind)
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another place."
        ) from error


def protect_other_kinds(output: str | os.PathLike[str], kind: Kind) -> None:
    """Refuse an output path that holds anything else, such as the first log of a glob after a forgotten name."""
    if not os.path.exists(output):  # noqa: PTH110 (this never raises)
        return
    if not Path(output).is_file():
        raise WriteError(f"Cannot write {output}: it is a folder or a device. Give a file name.")
    if Path(output).stat().st_size and not kind.holds(Path(output)):
        raise WriteError(
            f"{output} exists and is not {kind.name}, so it was left as it is. Give the output another name, "
            "or delete the file first."
        )


def protect_inputs(
    output: str | os.PathLike[str] | None, inputs: Iterable[str | os.PathLike[str]], kind: Kind | None = None
) -> None:
    """Before any work, refuse an output that is one of the inputs under any of its names, or is not of its `kind`."""
    if output is None or not os.path.exists(output):  # noqa: PTH110
        return
    for source in map(Path, inputs):
        if source.exists() and source.samefile(output):
            raise WriteError(f"{output} is an input and would be overwritten. Choose another output name.")
    if kind:
        protect_other_kinds(output, kind)
