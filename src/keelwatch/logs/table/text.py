"""A text file, plain or gzipped, as blocks of whole lines in UTF-8."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path

from keelwatch.errors import LimitError
from keelwatch.limits import MAX_DECOMPRESSED_BYTES

BLOCK_BYTES = 2**22
"""Large enough to keep every core busy, and small enough that the text never weighs much beside its numbers."""
_HEAD_BYTES = 4096
_SURVEYED_BLOCKS = 64
_LONGEST_LINE = 2**26
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def blocks(path: Path, notes: list[str]) -> Iterator[bytes]:
    """Every block ends a line, except perhaps the last. `notes` is told of any damage."""
    with path.open("rb") as file:
        pieces = _inflated(file, path, notes) if file.peek(2).startswith(b"\x1f\x8b") else _plain(file)
        rest = b""
        for piece in _as_utf8(pieces):
            if b"\n" not in piece:
                piece = piece.replace(b"\r", b"\n")
            rest += piece
            if end := rest.rfind(b"\n") + 1:
                yield rest[:end]
                rest = rest[end:]
            elif len(rest) > _LONGEST_LINE:
                if rest.strip(b"\0"):
                    raise LimitError(
                        f"{path} has a line of over {_LONGEST_LINE >> 20} MB. Check that it is a text log."
                    )
                rest = b"\0"
        if b"\0" in rest:
            notes.append("The file ends in zero bytes, as after a power cut. Whatever they replaced is lost.")
        if rest := rest.rstrip(b"\0\x1a"):
            yield rest


def check_inflated(path: Path, size: int) -> None:
    """Refuse a compressed log that inflates past the limit."""
    if size > MAX_DECOMPRESSED_BYTES:
        raise LimitError(
            f"{path} inflates to more than the limit of {MAX_DECOMPRESSED_BYTES / 2**30:g} GB. "
            "Check that it is a log, and split it if so."
        )


def _plain(file: BufferedReader) -> Iterator[bytes]:
    while piece := file.read(_to_line_end(file) if file.seekable() else BLOCK_BYTES):
        yield piece


def _to_line_end(file: BufferedReader) -> int:
    """The size of a block that ends with a line. Looking ahead for it spares copying the block twice."""
    start = file.tell()
    file.seek(start + BLOCK_BYTES)
    size = BLOCK_BYTES + len(file.readline(BLOCK_BYTES))
    file.seek(start)
    return size


def _inflated(file: BufferedReader, path: Path, notes: list[str]) -> Iterator[bytes]:
    size, surveyed = 0, not file.seekable()
    for piece in _gunzip(file, notes):
        size += len(piece)
        check_inflated(path, size)
        if not surveyed and size * path.stat().st_size > MAX_DECOMPRESSED_BYTES * file.tell():
            # At this rate it will pass the limit. Judge by a far longer stretch, before any of it is kept.
            with path.open("rb") as again:
                ahead = sum(map(len, islice(_gunzip(again, []), _SURVEYED_BLOCKS)))
                check_inflated(path, ahead * path.stat().st_size // again.tell())
            surveyed = True
        yield piece


def _gunzip(file: BufferedReader, notes: list[str]) -> Iterator[bytes]:
    pieces, size = [], 0
    try:
        with gzip.GzipFile(fileobj=file) as stream:
            while piece := stream.read1(2**20):  # unlike `read`, it loses nothing that came before an error
                pieces.append(piece)
                if (size := size + len(piece)) >= BLOCK_BYTES:
                    yield b"".join(pieces)
                    pieces, size = [], 0
    except EOFError:
        notes.append("The compressed file is cut short. The rows before the cut were read.")
    except (zlib.error, gzip.BadGzipFile) as error:
        notes.append(f"The compressed file is damaged ({error}). Rows may be lost, and those near the damage wrong.")
    yield b"".join(pieces)


def _as_utf8(pieces: Iterator[bytes]) -> Iterator[bytes]:
    first = next(pieces, b"")
    # An even length at the end of a line falls between two characters in every encoding.
    head = first[: (first.find(b"\n", _HEAD_BYTES) + 1) & ~1 or None]
    encoding = "utf_8"
    if not head.isascii():
        from charset_normalizer import from_bytes

        # Digits give the library little to go on, and it may rank Windows-1252 above valid UTF-8.
        fitting = {match.encoding for match in from_bytes(head, cp_isolation=_ENCODINGS, threshold=1)}
        encoding = min(fitting, key=_ENCODINGS.index, default=encoding)
    pieces = chain([first.removeprefix(codecs.BOM_UTF8)], pieces)
    del first
    if encoding == "utf_8":
        return pieces
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    return (decoder.decode(piece).encode() for piece in pieces)
