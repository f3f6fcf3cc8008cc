"""Gathering a table's rows, block by block, and keeping count of what had to be left out."""

from collections.abc import Sequence

import polars as pl

from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import check_size
from keelwatch.logs.table.cells import numbers, unreadable_note
from keelwatch.logs.table.columns import Table, needed
from keelwatch.logs.table.header import TOTAL, Header
from keelwatch.words import count, listing


class Rows:
    """The rows below one header. Frames come in with the columns of `schema`."""

    def __init__(self, header: Header, name: str, options: ReadOptions, decimal: str | None) -> None:
        check_size(name, len(header.names))
        self.schema = {f"column_{c + 1}": pl.Float64 if n else pl.String for c, n in enumerate(header.numeric)}
        self.has_gaps = False
        """Whether cells have turned up that spell out "missing"."""
        self._header, self._name, self._given, self._decimal = header, name, options.decimal, decimal
        self._keep = needed(header.names, header.numeric, options)
        self._frames: list[pl.DataFrame] = []
        self._unreadable: dict[int, list[pl.Series]] = {}
        self._lost, self._first_lost = 0, ""
        self._notes: list[str] = []

    def add(self, frame: pl.DataFrame) -> None:
        """Add rows whose numbers have been read."""
        if frame.to_series(0).has_nulls():
            frame = frame.filter(~pl.all_horizontal(pl.all().is_null()))
        self._frames.append(frame if len(self._keep) == frame.width else frame[:, self._keep])
        check_size(self._name, 0, len(self._keep) * sum(map(len, self._frames)))

    def add_text(self, frame: pl.DataFrame) -> None:
        """Add rows of text."""
        frame = frame.select(pl.all().str.strip_chars(' \t\r\0"').replace("", None))
        names = zip(self.schema, self._header.names, strict=True)
        repeats = frame.select(pl.all_horizontal(True, *(pl.col(key).eq_missing(name) for key, name in names if name)))
        if len(frame) and any(self._header.names) and repeats.to_series().any():
            self._notes.append("The header is repeated among the rows, so several logs may have been joined.")
            frame = frame.filter(~repeats.to_series())
        columns = self._without_totals(frame).get_columns()
        for c, numeric in enumerate(self._header.numeric):
            if numeric and c in self._keep:
                text = columns[c].alias(self._header.names[c])
                values, unreadable = numbers(text, self._name, self._given, self._decimal)
                self.has_gaps |= values.null_count() > text.null_count() + len(unreadable)
                columns[c] = values.alias(columns[c].name)
                if len(unreadable):
                    self._unreadable.setdefault(c, []).append(unreadable)
        self.add(pl.DataFrame(columns))

    def lose(self, lines: pl.Series) -> None:
        """Count lines that could not be read as rows."""
        self._first_lost = self._first_lost or (lines[0] if len(lines) else "")
        self._lost += len(lines)

    def table(self, notes: Sequence[str], *, whole: bool = True) -> Table:
        """All the rows."""
        header, columns = self._header, []
        if self._frames:
            frame = pl.concat(self._frames, rechunk=False)
            self._frames.clear()
            frame = self._without_totals(frame) if whole and not all(header.numeric) else frame
            columns = frame.get_columns()[::-1]
            del frame
        notes = [*notes, *dict.fromkeys(self._notes)]
        if self._lost:
            notes.append(
                f"Left out {count(self._lost, 'line')} with too few or too many fields, from {self._first_lost[:60]!r}."
            )
        notes += [unreadable_note(header.names[c], pl.concat(cells)) for c, cells in self._unreadable.items()]
        return Table(
            self._name,
            [header.names[c] for c in self._keep],
            # One at a time, so that each column's blocks are freed once they have been joined.
            [columns.pop().to_numpy() if header.numeric[c] else columns.pop() for c in self._keep if columns],
            [header.units[c] if c < len(header.units) else "" for c in self._keep],
            notes,
            self._decimal,
            whole=whole,
        )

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
