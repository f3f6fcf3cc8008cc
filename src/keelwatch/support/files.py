"""Writing outputs without ever damaging what is already there."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from keelwatch.errors import WriteError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise WriteError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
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


def protect_inputs(output: str | os.PathLike[str] | None, inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse an output path that is one of the inputs, under any of its names."""
    if output is None or not Path(output).exists():
        return
    for source in map(Path, inputs):
        if source.exists() and source.samefile(output):
            raise WriteError(f"{output} is an input and would be overwritten. Choose another output name.")
