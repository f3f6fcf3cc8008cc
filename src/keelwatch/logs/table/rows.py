"""Gathering a table's rows, block by block, and keeping count of what had to be left out."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import check_size
from keelwatch.logs.table.cells import numbers, unreadable_note
from keelwatch.logs.table.clock import Column
from keelwatch.logs.table.columns import Table, needed
from keelwatch.logs.table.header import TOTAL, Header, is_value
from keelwatch.support.words import count, listing


class Rows:
    """The rows below one header. Frames come in with the columns of `schema`; about `expected` rows in all."""

    def __init__(self, header: Header, name: str, options: ReadOptions, decimal: str | None, expected: int = 0) -> None:
        check_size(name, len(header.names))
        self.schema = {f"column_{c + 1}": pl.Float64 if n else pl.String for c, n in enumerate(header.numeric)}
        self.header, self._name, self._given, self.decimal = header, name, options.decimal, decimal
        self._keep = needed(header.names, header.numeric, options)
        self._numeric = [c for c in self._keep if header.numeric[c]]
        self._textual = [c for c in self._keep if not header.numeric[c]]
        # Room that is never filled is never paged in, and each block's own memory serves again for the next.
        self._values, self._length = np.empty((len(self._numeric), expected)), 0
        self._texts: list[pl.DataFrame] = []
        self._unreadable: dict[int, list[pl.Series]] = {}
        self._lost: dict[str, tuple[int, str]] = {}
        self._notes: list[str] = []

    def add(self, frame: pl.DataFrame) -> None:
        """Add rows whose numbers have been read."""
        start, end = self._length, self._length + len(frame)
        check_size(self._name, 0, len(self._keep) * end)
        if end > self._values.shape[1]:
            filled, self._values = self._values[:, :start], np.empty((len(self._numeric), max(end, 2 * start)))
            self._values[:, :start] = filled
        if self._numeric:
            self._values[:, start:end] = (
                (frame[:, self._numeric] if len(self._numeric) < frame.width else frame).to_numpy().T
            )
        if self._textual:
            self._texts.append(frame[:, self._textual])
        self._length = end

    def add_text(self, frame: pl.DataFrame) -> None:
        """Add rows of text."""
        frame = frame.select(pl.all().str.strip_chars(' \t\r\0"').replace("", None))
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
        frame = self._without_headers(frame)
        columns = self._without_totals(frame).get_columns()
        for c, numeric in enumerate(self.header.numeric):
            if numeric and c in self._keep:
                text = columns[c].alias(self.header.names[c])
                values, unreadable = numbers(text, self._name, self._given, self.decimal)
                columns[c] = values.alias(columns[c].name)
                if len(unreadable):
                    self._unreadable.setdefault(c, []).append(unreadable)
        self.add(pl.DataFrame(columns))

    def lose(self, lines: pl.Series, kind: str) -> None:
        """Count lines that could not be read as rows."""
        if len(lines):
            number, first = self._lost.get(kind, (0, lines[0][:60]))
            self._lost[kind] = number + len(lines), first

    def table(self, notes: Sequence[str], *, whole: bool = True) -> Table:
        """All the rows."""
        header, length = self.header, self._length
        columns: dict[int, Column] = {}
        if self._texts:
            texts = self._without_totals(pl.concat(self._texts)) if whole else pl.concat(self._texts)
            columns, length = dict(zip(self._textual, texts, strict=True)), len(texts)
        columns |= dict(zip(self._numeric, self._values[:, :length], strict=True))
        notes = [*notes, *dict.fromkeys(self._notes)]
        notes += [f"Left out {count(n, 'line')} {kind}, from {first!r}." for kind, (n, first) in self._lost.items()]
        notes += [unreadable_note(header.names[c], pl.concat(cells)) for c, cells in self._unreadable.items()]
        return Table(
            self._name,
            [header.names[c] for c in self._keep],
            [columns[c] for c in self._keep if length],
            [header.units[c] if c < len(header.units) else "" for c in self._keep],
            notes,
            self.decimal,
            whole=whole,
        )

    def _without_headers(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Drop the header where it comes again, as it does when a logger restarts or files are joined."""
        names, numeric = self.header.names, self.header.numeric
        if not any(numeric):
            return frame
        # Looking at a few columns is enough to find it.
        some = frame[:, [c for c in range(len(names)) if numeric[c]][:3]]
        named = some.select(pl.any_horizontal(pl.all().is_in([n for n in names if not is_value(n)]))).to_series()
        named = named.fill_null(False)
        repeats = []
        for at, row in zip(named.arg_true(), frame.filter(named).iter_rows(), strict=True):
            cells = [cell or "" for cell in row]
            if any(is_value(cell) and cell not in names for cell in cells):
                continue
            if cells[1:] != names[1:]:  # the first may be the end of a row that was cut
                raise ReadError(
                    f"{self._name} has a second header with other columns: {listing(cells)}. "
                    "Save each table in a file of its own."
                )
            repeats.append(at)
        if not repeats:
            return frame
        self._notes.append("The header is repeated among the rows, so several logs may have been joined.")
        return frame.filter(~pl.int_range(pl.len()).is_in(repeats))

    def _without_totals(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Drop the last rows if they are labelled as totals, in words that their column does not otherwise use."""
        tail = frame.tail(min(8, len(frame) // 2))
        for text in (column for column in tail[:, :3] if column.dtype == pl.String):
            labelled = text.str.contains(TOTAL).fill_null(False)
            labels = text.filter(labelled)
            last = len(labels) and labelled.tail(len(labels)).all() and labels.is_unique().all()
            if last and not frame[text.name].head(-len(labels)).is_in(labels.to_list()).any():
                self._notes.append(f"Left out {count(len(labels), 'row')} of totals at the end: {listing(labels)}.")
                return frame.head(-len(labels))
        return frame
