"""Decompressing a bag's chunks, within the limit, and as far as a cut one goes."""

from compression import bz2, zstd
from io import BytesIO
from typing import IO

from keelwatch.errors import LimitError
from keelwatch.limits import MAX_DECOMPRESSED_BYTES
from keelwatch.support.extras import require

_STANDARD = {"bz2": bz2, "zstd": zstd}
_PIECE = 2**16


def inflate_to(target: IO[bytes], source: IO[bytes], compression: str, log: str) -> bool:
    """Copy `source` out, decompressed. False if it is damaged, and not merely cut: the copy may then be wrong."""
    if compression not in (*_STANDARD, "lz4"):
        return False
    library = _STANDARD.get(compression) or require("lz4.frame", extra="ros", purpose="Reading ROS bags")
    with library.open(source, "rb") as stream:
        while target.tell() <= MAX_DECOMPRESSED_BYTES:
            try:
                piece = stream.read1(_PIECE)
            except EOFError:
                return True
            except Exception:  # each library has its own
                return False
            if not target.write(piece):
                return True
    raise LimitError(
        f"{log} inflates to more than the limit of {MAX_DECOMPRESSED_BYTES / 2**30:g} GiB. "
        "Decompress it first, or split it."
    )


def inflate(data: bytes, compression: str, log: str) -> bytes:
    """A chunk's contents, or nothing if it is damaged."""
    target = BytesIO()
    return target.getvalue() if inflate_to(target, BytesIO(data), compression, log) else b""
