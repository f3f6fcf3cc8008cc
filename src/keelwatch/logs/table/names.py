"""Column headers as channel names and units."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from keelwatch.errors import ReadError
from keelwatch.logs.recording import matching
from keelwatch.support.words import listing

_SYMBOL = (
    r"(?:[nuµμmcdhkM]?(?:m|s|g|V|A|W|N|T|J|S|Pa|Hz|bar|Ah|Wh|Nm|[lL]|deg|rad|G|[Oo]hm|Ω)|[°º] ?[CF]?|deg ?[CF]|[CFK%‰]"
    r"|(?i:(?:milli|micro|nano|m|u|n)?sec(?:ond)?s?|min(?:ute)?s?|h|hrs?|hours?|days?|rpm|rps|rev|psi|psu|pp[mt]|db[am]?"
    r"|ft|kn|kts?|knots?|mph|kph|volts?|amps?|watts?|newtons?|met(?:er|re)s?|degrees?|radians?|percent|pct|celsius|gauss"
    r"|counts?|pwm|bool|kgf|lbf?|ntu|utc))(?:\^?(?:-[123]|[23])|[²³])?"
)
_UNIT = re.compile(rf"-+|(?:1/)?{_SYMBOL}(?:[/*·. ]{_SYMBOL})*|(?i:[ymdhsf]{{2,4}}(?:[-/:. ][ymdhsf]{{2,4}})+|hhmmss)")
_BRACKETED = re.compile(r"(.*?)(\s*)(?:\[([^\[\]]*)\]|\(([^()]*)\))", re.DOTALL)
_NO_NAME = re.compile(r"|Unnamed: \d+|__index_level_0__")
_ESCAPED_FORMULA = re.compile(r"^'(?=\s*[=+\-@])")


def is_unit(text: str) -> bool:
    """Whether a cell reads like one from a row of units."""
    return len(text) < 30 and bool(text[:1] + text[-1:] in ("[]", "()") or _UNIT.fullmatch(text))


def split_unit(header: str) -> tuple[str, str]:
    """`surge [m/s]` and `Depth (m)` have a name and a unit. `accel[0]` and `Motor (port)` are all name."""
    header = " ".join(_ESCAPED_FORMULA.sub("", unicodedata.normalize("NFC", header)).split())
    if header.endswith(("]", ")")) and (parts := _BRACKETED.fullmatch(header)):
        name, space, square, curved = parts.groups()
        unit = (square or curved or "").strip()
        if name and (is_unit(unit) or (space and square and not unit.isdigit())):
            return name, unit.strip("-") and unit
    return header, ""


@lru_cache(maxsize=64)
def channel_names(headers: tuple[str, ...]) -> tuple[list[str], list[str], list[str], list[str]]:
    """Each column's name and unit, then the names that were made up for blank headers and for repeated ones."""
    split = [split_unit(header) for header in headers]
    clashes = Counter(name for name, _ in set(split))
    # `yaw [deg]` beside `yaw [rad]`: only the units tell them apart.
    names = [f"{name} [{unit}]" if unit and clashes[name] > 1 else name for name, unit in split]
    blank = {i: f"column_{i + 1}" for i, name in enumerate(names) if _NO_NAME.fullmatch(name)}
    names = [blank.get(i, name) for i, name in enumerate(names)]
    distinct = unique(names)
    repeats = [new for new, old in zip(distinct, names, strict=True) if new != old]
    return distinct, [unit for _, unit in split], [distinct[i] for i in blank], repeats


def unique(names: Sequence[str]) -> list[str]:
    """The names, with `#2`, `#3` and so on after those that repeat."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        while seen[name]:
            seen[name] += 1
            name = f"{name}#{seen[name]}"
        seen[name] = 1
        distinct.append(name)
    return distinct


def wanted(names: Collection[str], globs: Sequence[str] | None) -> Collection[str]:
    """The names that `channels=` asks for, with or without their units."""
    return names if globs is None else set(matching(names, [*globs, *(split_unit(glob)[0] for glob in globs)]))


def chosen(names: Collection[str], globs: Sequence[str] | None, log: str) -> Collection[str]:
    """`wanted`, where finding nothing is an error."""
    if not (found := wanted(names, globs)):
        raise ReadError(f"No channel of {log} matches {listing(globs or ())}. It has: {listing(names, 20)}.")
    return found
