"""Text cells as numbers: decimal marks, thousands, flags and the spellings of "missing"."""

import re
from collections.abc import Iterable
from itertools import islice

import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.table.names import is_unit
from keelwatch.support.words import count

MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "nil", "missing"])
MISSING |= {"-", "--", "---", "--.--", "--:--:--", "?", ".", "\N{EN DASH}", "\N{EM DASH}"}
_FLAGS = dict.fromkeys(("true", "yes", "on", "wahr", "vrai"), "1") | dict.fromkeys(
    ("false", "no", "off", "falsch", "faux"), "0"
)
_GROUPS = r"[1-9]\d{0,2}(?:%s\d{3})+"
_WRITTEN_WITH = {
    ".": r"[-+]?(?:%s|\d*)(?:\.\d*)?(?:e[-+]?\d+)?" % (_GROUPS % "[, '\u2019]"),
    ",": r"[-+]?(?:%s|\d*)(?:,\d*)?(?:e[-+]?\d+)?" % (_GROUPS % "[. '\u2019]"),
}
_POINT, _COMMA = (re.compile(pattern, re.IGNORECASE) for pattern in _WRITTEN_WITH.values())
_NUMBER = re.compile(
    r"[-+\u2212(]?(?:[.,]?\d(?:[\d.,]|['\u2019\s]\d{3})*(?:e[-+]?\d+)?|inf|infinity)[-)%]?|0x[\da-f]+", re.I
)


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number or a flag, in any style that `numbers` reads."""
    return bool(_NUMBER.fullmatch(cell)) or cell.lower() in _FLAGS


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells prove, if any does. 0,5 and 1.234,5 prove a comma; 1,234 proves nothing."""
    votes = (bool(_POINT.fullmatch(cell)) - bool(_COMMA.fullmatch(cell)) for cell in cells if len(cell) > 1)
    lead = sum(islice(filter(None, votes), 51))
    return None if not lead else "." if lead > 0 else ","


def numbers(text: pl.Series, log: str, given: str | None, usual: str | None) -> tuple[pl.Series, pl.Series]:
    """A text column as floats, and those of its cells that are neither numbers nor spellings of "missing".

    The decimal mark is the one `given` by the user, or else the column's own, or else the `usual` one of its table.
    """
    text = text.str.strip_chars(' \t\r\0"')
    comma = (given or usual) == ","
    if not (comma and text.str.contains(".", literal=True).any()):
        plain = (text.str.replace(",", ".", literal=True) if comma else text).cast(pl.Float64, strict=False)
        if (
            plain.null_count() == text.null_count()
            or text.filter(plain.is_null()).str.to_lowercase().is_in(MISSING).all()
        ):
            return plain, text.clear()
    cell = pl.first().str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    cell = cell.str.replace("\N{MINUS SIGN}", "-", literal=True).str.strip_chars_start("'").str.strip_chars_end("% ")
    cell = cell.str.replace(r"^\(([\d., ]+)\)$|^([\d., ]+)-$", "-${1}${2}").replace(_FLAGS)
    tidy = text.to_frame().select(pl.when(~cell.is_in(MISSING)).then(cell)).to_series()
    marked = tidy.filter(tidy.str.contains(r"^[-+]?[\d ]*[.,][\d.,e+-]+$"))
    mark = given or decimal_mark(marked.gather_every(len(marked) // 1000 + 1)) or usual
    if mark is None and (unclear := [cell for cell in marked.head(1000) if "," in cell and _COMMA.fullmatch(cell)]):
        raise unclear_mark(log, text.name, unclear[0])
    cell = pl.first()
    digits = cell.str.replace_all(rf"[^\de+\-{mark or '.'}]", "").str.replace(",", ".", literal=True)
    hexadecimal = pl.when(cell.str.starts_with("0x")).then(cell.str.slice(2)).str.to_integer(base=16, strict=False)
    readable = pl.when(cell.str.contains(f"^{_WRITTEN_WITH[mark or '.']}$")).then(digits).otherwise(cell)
    values = tidy.to_frame().select(readable.cast(pl.Float64, strict=False).fill_null(hexadecimal)).to_series()
    return values.alias(text.name), text.filter(values.is_null() & tidy.is_not_null())


def without_unit(text: pl.Series) -> tuple[pl.Series, str]:
    """A column whose numbers are each followed by the same unit, as in `12.5 V`, without it; and that unit."""
    some = (cell.strip() for cell in text.gather_every(len(text) // 50 + 1).to_list() if cell)
    parts = [re.fullmatch(r"[-+]?[\d.,]*\d ?([^\d\s.,:%-]\S*)", cell) for cell in some if cell.lower() not in MISSING]
    units = {part and part[1] for part in parts}
    if len(units) != 1 or not (unit := units.pop()) or not is_unit(unit):
        return text, ""
    return text.str.strip_chars().str.strip_suffix(unit), unit


def unclear_mark(log: str, column: str, cell: str) -> ReadError:
    """The error for a number whose one mark may be a decimal mark or a thousands separator."""
    return ReadError(
        f"In {log}, {cell} in column {column} could have a decimal mark or a thousands separator. "
        "Say which mark is the decimal one with --decimal . or --decimal ,"
    )


def unreadable_note(column: str, cells: pl.Series) -> str:
    """The note for cells that `numbers` could not read."""
    return f"Column {column}: {count(len(cells), 'cell')} with no number, such as {cells[0][:30]!r}, read as missing."
