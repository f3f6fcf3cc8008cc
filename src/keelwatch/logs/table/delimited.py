"""Delimited text: how a file is written, and where it ends."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording, check_size
from keelwatch.logs.table.cells import decimal_mark, unclear_mark
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.fields import add_block
from keelwatch.logs.table.header import COMMENT, Header, find_header, is_value, without_sums
from keelwatch.logs.table.rows import Rows
from keelwatch.logs.table.split import lines_of, split_line
from keelwatch.logs.table.text import BLOCK_BYTES, blocks

_SEPARATORS = "\t;|, "
"""In order of preference. A space stands for any run of spaces and tabs."""
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_HEAD_LINES = 1000
_MOST_ROOM = 2**27
"""Values to make room for on the strength of a file's size alone."""


@dataclass(frozen=True)
class Dialect:
    """How a table is written."""

    separator: str
    decimal: str | None
    header: Header

    @property
    def start(self) -> int:
        """The number of lines before the data."""
        return self.header.start


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a file of delimited text."""
    return parse(path, options).recording(options)


def parse(path: Path, options: ReadOptions) -> Table:
    """A file of delimited text, before its clock is looked for."""
    notes: list[str] = []
    body = blocks(path, notes)
    first = next(body, b"")
    if first.lstrip()[:1] == b"{" and b'":' in first[:1000]:
        from keelwatch.logs.table import jsonl

        return jsonl.table(chain([first], body), path.name, notes)
    lines = [match[0] for match in islice(_LINE.finditer(first), _HEAD_LINES)]
    if len(lines) < 3:  # the only row of data may be the last, which comes as a block of its own
        lines += [last := next(body, b"")]
        first += last
    text = [line.decode(errors="replace") for line in lines]
    if (dialect := sniff(text, path.name, options.decimal)) is None:
        raise _no_table(path, text, notes)
    body = chain([first[sum(map(len, lines[: dialect.start])) :]], body)
    expected = int(1.1 * path.stat().st_size * len(lines) / sum(map(len, lines))) if len(first) >= BLOCK_BYTES else 0
    del first
    rows = Rows(
        dialect.header, path.name, options, dialect.decimal, min(expected, _MOST_ROOM // len(dialect.header.names))
    )
    previous = b""
    for block in body:
        if block and not block.endswith(b"\n"):
            end = block.rfind(b"\n") + 1
            block = block[:end] + _last_line(block[end:], previous + block[:end], dialect, notes)
        add_block(block, dialect.separator, rows)
        previous = block[-8192:]
    return without_sums(rows.table([*dialect.header.notes, *notes]))


def cells(path: Path) -> list[list[str]]:
    """Every row of a small table, as stripped text."""
    lines = b"".join(blocks(path, [])).decode(errors="replace").splitlines(keepends=True)
    # Cells of free text may hold any separator, but only the true one is on most lines.
    separator = max(_SEPARATORS.strip(" "), key=lambda mark: sum(mark in line for line in lines))
    return [split_line(line, separator) for line in lines_of("".join(lines).rstrip("\r\n"), separator)]


def sniff(lines: Sequence[str], name: str, decimal: str | None = None) -> Dialect | None:
    """Work out the dialect from a table's first lines. None if they hold no row of data."""
    check_size(name, max((line.count(s) for line in lines[:3] for s in _SEPARATORS[:-1]), default=0))
    bare_commas = decimal == "," and not any('"' in line for line in lines)
    separator = _separator(lines, _SEPARATORS.replace(",", "") if bare_commas else _SEPARATORS)
    if (header := find_header(_Split(lines, separator))) is None:
        return None
    width = len(header.names)
    if 2 * len(long := [row for row in header.sample if any(row[width:])]) > len(header.sample):
        raise ReadError(
            f"In {name}, the header has {width} names but the rows have {len(long[0])} fields. A number or a name may "
            f"hold the separator {separator!r}. Name every column, or save the table with another separator."
        )
    if separator == " " and 2 * sum(len(row) < width for row in header.sample) > len(header.sample):
        raise ReadError(
            f"In {name}, the header has {width} names but the rows have {len(header.sample[0])} fields. "
            "Take the spaces out of the names, or save the table with commas."
        )
    return Dialect(separator, decimal or _usual_mark(header, separator, name), header)


def table(lines: bytes, dialect: Dialect, name: str, options: ReadOptions) -> Table:
    """Some whole lines of data from a stream."""
    rows = Rows(dialect.header, name, options, dialect.decimal)
    add_block(lines, dialect.separator, rows)
    return rows.table([], whole=False)


class _Split(Sequence[list[str]]):
    """Lines as rows of cells, split only when they are looked at."""

    def __init__(self, lines: Sequence[str], separator: str) -> None:
        self._lines, self._separator = lines, separator
        self._rows: dict[int, list[str]] = {}

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, i: int) -> list[str]:  # type: ignore[override]
        if i not in self._rows:
            self._rows[i] = split_line(self._lines[i], self._separator)
        return self._rows[i]


def _separator(lines: Sequence[str], choices: str) -> str:
    filled = [line for line in lines if line.strip() and not re.match(COMMENT, line)]
    probe = filled[len(filled) // 2 :: len(filled) // 12 + 1]
    return max(choices, key=lambda separator: _fitness(filled[:1], probe, separator))


def _fitness(top: Sequence[str], lines: Sequence[str], separator: str) -> tuple[bool, float, bool]:
    """Whether a separator splits the lines at all, into what share of values, and as it does the top line."""
    rows = [split_line(line, separator) for line in lines if separator in line or separator == " "]
    if 2 * sum(len(row) > 1 for row in rows) < max(len(lines), 1):
        return False, separator == ",", False
    cells = [cell for row in rows for cell in row[:30] if cell]
    values = sum(map(is_value, cells))
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if separator in "\t;|":  # these are seldom there by chance, as commas and spaces are
        return values > 0, 2, False
    return values > 0, round(values / max(len(cells), 1) + (len(split_line(top[0], separator)) == width) / 2, 1), False


def _usual_mark(header: Header, separator: str, name: str) -> str | None:
    cells = [
        (title, cell)
        for row in header.sample[:20]
        for title, numeric, cell in zip(header.names, header.numeric, row, strict=False)
        if numeric
    ]
    if (mark := decimal_mark(cell for _, cell in cells)) or separator != ";":
        return mark
    # Semicolons go with decimal commas. But 1,234 or 1.234 below 987 is more likely a whole number.
    marked = [(title, cell) for title, cell in cells if re.fullmatch(r"-?\d+[.,]\d{3}", cell)]
    hundreds = {title for title, cell in cells if re.fullmatch(r"-?\d{3}", cell)}
    for title, cell in marked:
        if title in hundreds:
            raise unclear_mark(name, title, cell)
    return marked[0][1][-4] if marked else None


def _last_line(line: bytes, before: bytes, dialect: Dialect, notes: list[str]) -> bytes:
    """A last line that has no line end, unless it is cut. Nothing marks a cut but being shorter than the rest."""
    text = line.decode(errors="replace")
    if not text.strip() or re.match(COMMENT, text):
        return b""
    cells = split_line(text, dialect.separator)
    earlier = [split_line(row, dialect.separator) for row in before[-8192:].decode(errors="replace").splitlines()[1:]]
    earlier = [row for row in earlier if any(row)] or dialect.header.sample
    shortest = min((len(row), len(row[-1].lstrip("-")) if is_value(row[-1]) or not row[-1] else 0) for row in earlier)
    if (len(cells), len(cells[-1].lstrip("-"))) < shortest:
        notes.append(f"The last row is cut short, so it was left out: {text[:60]!r}.")
        return b""
    notes.append("The last row has no line end. It looks whole and was kept, but the file may be cut there.")
    return line + b"\n"


def _no_table(path: Path, lines: Sequence[str], notes: Sequence[str]) -> ReadError:
    text = "".join(lines)[:2000]
    if len(re.findall("[\0-\b\x0e-\x1a\ufffd]", text)) > len(text) / 50:
        return ReadError(f"{path} is a binary file, and its name is not that of a known log format. Check the file.")
    if not text.strip():
        return ReadError(" ".join([f"{path} is empty.", *notes, "Check that the log was saved whole."]))
    return ReadError(
        f"{path} has no rows of numbers, so no numeric column. It begins {text.strip().splitlines()[0][:60]!r}. "
        "Check that it is a log, and was saved whole."
    )
