"""Where dropped files wait for their turn."""

import re
import secrets
import shutil
import time
from collections.abc import AsyncIterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from keelwatch import limits
from keelwatch.errors import LimitError, WriteError

_ENDING = re.compile(r"(\.[A-Za-z0-9_]{1,10}){1,2}\Z")
"""As in `.csv.gz`. It chooses the reader, and is all that the disk ever sees of a name."""
_LONGEST_NAME = 255
_ABANDONED = 24 * 3600
"""Seconds after which a waiting file must be from a run that was killed."""


def shown_name(given: str) -> str:
    """A dropped file's name as text for the book, without any folders."""
    last = re.split(r"[/\\]", given)[-1]
    return "".join(filter(str.isprintable, last)).strip()[-_LONGEST_NAME:] or "unnamed log"


def check_size(name: str, size: int) -> None:
    """Refuse a file that is past the limit."""
    if size > limits.MAX_UPLOAD_BYTES:
        raise LimitError(too_large(name))


def too_large(name: str) -> str:
    """The refusal, which the page also gives before it sends anything."""
    most = f"{limits.MAX_UPLOAD_BYTES / 2**30:g} GiB"
    return f"{name} is over {most}, the limit for an upload. Put it in a folder that Keelwatch follows."


class Uploads:
    """A hidden folder beside the book, since a small computer's temporary folder is often in memory."""

    def __init__(self, book: Path) -> None:
        self._folder, self._run = book.absolute().with_name(f".{book.name}.uploads"), secrets.token_hex(4)

    def __enter__(self) -> Self:
        for path in self._folder.glob("upload-*"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _ABANDONED:
                    path.unlink()
        return self

    def __exit__(self, *failure: object) -> None:
        with suppress(OSError):  # another server of this book may be using the folder
            for path in self._folder.glob(f"upload-{self._run}*"):
                path.unlink(missing_ok=True)
            self._folder.rmdir()

    async def receive(self, name: str, size: int, chunks: AsyncIterable[bytes]) -> Path:
        """Store a file whole, or not at all. `size` is what its sender declared, or 0."""
        check_size(name, size)
        ending = _ENDING.search(name)
        path = self._folder / f"upload-{self._run}{secrets.token_hex(6)}{ending[0] if ending else ''}"
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            if size > shutil.disk_usage(self._folder).free:
                raise WriteError(f"The logbook's disk has no room for {name}. Free some space on it.")
            with path.open("xb") as file:
                async for chunk in chunks:
                    check_size(name, file.tell() + len(chunk))
                    file.write(chunk)
        except BaseException as error:
            self.discard(path)
            if isinstance(error, OSError):
                raise WriteError(
                    f"Cannot store {name}: {error.strerror}. Check that the logbook's folder can be written."
                ) from error
            raise
        return path

    def discard(self, path: Path) -> None:
        """Delete a file that `receive` gave."""
        with suppress(OSError):
            path.unlink()
