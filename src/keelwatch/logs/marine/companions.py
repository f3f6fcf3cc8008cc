"""Files that a vehicle or its tools write beside a log, and that are no missions of their own."""

import re
from collections.abc import Sequence
from pathlib import Path

_FULLEST_FIRST = (
    # Slocum: the flight computer's whole, medium and small files, then the science computer's; plain or compressed.
    tuple(f".{size}{form}d" for size in "dmsent" for form in "bc"),
    # Mission Planner's text, and a Seaglider's raw files, beside what they were made from or into.
    (".bin", ".log"),
    (".nc", ".eng"),
    (".nc", ".log"),
)
_PAYLOAD = re.compile(r"[.]pld\d[.](?:sub|raw)[.]0*(\d+)(?:[.]gz)?$")
_NAVIGATION = re.compile(r"[.]gli[.]sub[.]0*(\d+)(?:[.]gz)?$")


def without_companions(files: Sequence[Path]) -> list[Path]:
    """One folder's files, less those of a dive that has a fuller file there. It would otherwise count twice."""
    names = {_NAVIGATION.sub(r".gli.\1", file.name.lower()) for file in files}
    return [file for file in files if names.isdisjoint(_fuller(file))]


def _fuller(file: Path) -> list[str]:
    """The names that would make this file needless."""
    name, ending = file.name.lower(), file.suffix.lower()
    if _PAYLOAD.search(name):  # a SeaExplorer's science
        return [_PAYLOAD.sub(r".gli.\1", name)]
    better = (each for order in _FULLEST_FIRST if ending in order for each in order[: order.index(ending)])
    return [name.removesuffix(ending) + each for each in better]
