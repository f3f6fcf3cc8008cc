"""The parts of a Slocum glider's files: their compression, their header and their list of sensors."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from keelwatch.errors import ReadError
from keelwatch.logs.recording import check_size
from keelwatch.logs.table.text import check_inflated
from keelwatch.logs.vehicle.binary import checked_size
from keelwatch.support.extras import require

_BLOCK = 2**15
"""The most that one compressed block holds."""
_LOST = b"\xff" * _BLOCK
_TAG = re.compile(rb"(\w+):[ \t]*([^\r\n]*?)[ \t\r]*\n")
_SENSOR = re.compile(r"^s: +T +\d+ +(\d+) +([1248]) +(\S+) +(\S+)", re.MULTILINE)
_SENSOR_LINES = re.compile(rb"(?:s: [^\n]*\n)*")
_CACHE_FOLDERS = ("", "cache", "cac", "state/cache")
"""Where lists are kept, from a log's folder or the one above. The last is their place on the glider's card."""
_LOG_ENDING = re.compile(r"[.][demnst][bc]d", re.IGNORECASE)


@dataclass(frozen=True)
class Sensors:
    """The sensors in a file, in the order of its state bits."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    sizes: tuple[int, ...]


def contents(path: Path, notes: list[str]) -> bytes:
    """A file's bytes. Newer gliders write LZ4 blocks, each after its length."""
    checked_size(path)
    data = path.read_bytes()
    if data.startswith((b"dbd_label", b"s: ")):
        return data
    lz4 = require("lz4.block", extra="gliders", purpose="Reading compressed Slocum files")
    plain, at, damaged = bytearray(), 0, False
    while at < len(data):
        start, at = at + 2, at + 2 + int.from_bytes(data[at : at + 2], "big")
        try:
            plain += lz4.decompress(data[start:at] if at <= len(data) else _closed(data[start:]), _BLOCK)
        except lz4.LZ4BlockError:
            # Each block stands alone. The stand-in keeps a cycle from being made of the parts on either side.
            plain += b"" if plain.endswith(_LOST) or at > len(data) else _LOST
            damaged = True
        check_inflated(path, len(plain))
    if damaged or at > len(data):
        notes.append("Part of the compressed file is damaged or cut, and is lost.")
    return bytes(plain)


def header(data: bytes, name: str) -> tuple[dict[str, str], int]:
    """The `key: value` lines that start a file, and where they end."""
    tags: dict[str, str] = {}
    at = 0
    while (tag := _TAG.match(data, at)) and tag[1] != b"s":
        tags[tag[1].decode()], at = tag[2].decode(errors="replace"), tag.end()
    if not tags.get("sensors_per_cycle", "").isdecimal():
        raise ReadError(f"{name} is a Slocum file whose header is cut short or damaged. Fetch it again.")
    check_size(name, int(tags["sensors_per_cycle"][:12]))
    return tags, at


def sensors(path: Path, data: bytes) -> tuple[Sensors, int]:
    """A binary file's sensors, and where its data begins. The glider sends each list only once."""
    tags, at = header(data, path.name)
    own = _own_list(data, at)
    key = tags.get("sensor_list_crc", "").lower()
    for text in [own] if own else _cached_lists(path, key):
        if (found := _parsed(text)) and len(found.names) == int(tags["sensors_per_cycle"]):
            return found, at + len(own)
    if own:
        raise ReadError(f"{path.name} is a Slocum file whose sensor list is cut short or damaged. Fetch it again.")
    raise ReadError(
        f"{path.name} is a Slocum file that needs its sensor list, {key}.cac, and no sound copy was found. Copy that "
        f"file (or {key}.ccc) from the glider's state/cache folder or the dockserver to the log's folder."
    )


def _own_list(data: bytes, at: int) -> bytes:
    lines = _SENSOR_LINES.match(data, at)
    return lines[0] if lines else b""


def _cached_lists(path: Path, key: str) -> Iterator[bytes]:
    """The cache files with this key, and then the lists in other logs of the folder that have it."""
    home = path.resolve().parent
    for folder in (
        base / spelled for base in (home, home.parent) for each in _CACHE_FOLDERS for spelled in {each, each.upper()}
    ):
        names = (f"{stem}.{ending}" for stem in (key, key.upper()) for ending in ("cac", "ccc", "CAC", "CCC"))
        yield from (contents(folder / name, []) for name in names if key.isalnum() and (folder / name).is_file())
    for other in sorted(home.iterdir()):
        if _LOG_ENDING.fullmatch(other.suffix):
            with suppress(ReadError, OSError):
                tags, at = header(data := contents(other, []), other.name)
                if tags.get("sensor_list_crc", "").lower() == key:
                    yield _own_list(data, at)


@lru_cache(maxsize=8)
def _parsed(text: bytes) -> Sensors | None:
    rows = _SENSOR.findall(text.decode(errors="replace"))
    if not rows or [row[0] for row in rows] != list(map(str, range(len(rows)))):
        return None
    _, sizes, names, units = zip(*rows, strict=True)
    return Sensors(names, units, tuple(map(int, sizes)))


def _closed(cut: bytes) -> bytes:
    """An LZ4 block that was cut, ended after its last whole run of literals so that the library accepts it."""
    at, closed = 0, b""

    def length(nibble: int) -> int:
        nonlocal at
        more = nibble == 15
        while more and at < len(cut):
            nibble, more, at = nibble + cut[at], cut[at] == 255, at + 1
        return nibble

    while at < len(cut):
        token, at = cut[at], at + 1
        literals = length(token >> 4)
        at += literals
        # The format wants a block to end with at least this many literals after the start of its last match.
        if at <= len(cut) and literals >= 8:
            closed = cut[:at]
        at += 2
        length(token & 15)
    return closed
