"""The lines of one sender as samples, with the names, units and clock that the file readers would give them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from keelwatch.errors import KeelwatchError, ReadError
from keelwatch.live.parser import Parser
from keelwatch.logs.options import TICKS_PER_SECOND, ReadOptions
from keelwatch.logs.recording import Channel, name_key
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.names import channel_names
from keelwatch.support.types import Floats, Ints

_FEW_BYTES = 30_000
"""Up to here, a pattern reads sooner than Polars."""
_RELEARN = 20
"""Batches that the readers take between two attempts to learn a pattern."""
_NUMBER = rb"(-?\d[-+\d.eE]*)"
_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*"|%b|.' % _NUMBER, re.DOTALL)
_DIGITS = 6
"""Stamps are rounded, so that a row that comes twice has the same one whichever rows it comes with."""


class Sender:
    """Reads batches of whole lines, with the clock of the first, and leaves the rows in the order that they came."""

    def __init__(
        self,
        parser: Parser,
        options: ReadOptions,
        table_of: Callable[[bytes], Table],
        named: Callable[[str], str] = str,
    ) -> None:
        self._parser, self._columns, self._table_of, self._named = parser, parser.columns, table_of, named
        self._options = replace(options, channels=None)
        self._pattern: _Pattern | None = None
        self._batches = 0
        self.has_clock = False
        self.doubt: ReadError | None = None
        """Why no clock has been found, unless a rate stands in for it."""

    def read(self, lines: bytes) -> Floats:
        """A sample for each readable line. Its stamp is NaN if it has none."""
        is_short = len(lines) <= _FEW_BYTES
        if is_short and self._pattern and (rows := self._pattern.read(lines)) is not None:
            return self._columns.joined(rows)
        try:
            table = self._table_of(lines)
            channels, stamps = self._timed(table)
        except KeelwatchError, pl.exceptions.PolarsError:
            return self._columns.blank(0)
        named = {self._named(name): channel for name, channel in channels.items()}
        places = self._columns.hear(named)
        rows = self._columns.blank(len(table))
        rows[:, 0] = stamps
        for name, place in places.items():
            rows[:, place] = named[name].values
        if is_short and self._batches % _RELEARN == 0:
            self._pattern = self._learn(lines, table, places, rows) or self._pattern
        self._batches += is_short
        return rows

    def _timed(self, table: Table) -> tuple[Mapping[str, Channel], Floats | float]:
        try:
            log, self.doubt = table.as_sent(self._options)[0], None
        except ReadError as error:
            if self.has_clock:
                raise
            self.doubt = error
            log = table.recording(ReadOptions(rate=1, decimal=self._options.decimal))
        self._parser.platform = self._parser.platform or log.platform
        if log.origin is None:
            return log.channels, np.nan
        stamps = next(iter(log.channels.values())).time
        if not self.has_clock and np.isfinite(stamps).any():
            clock, unit = next(iter(log.clocks.items()))
            self._options = ReadOptions(time=clock, time_unit=unit or None, decimal=self._options.decimal)
            self.has_clock = True
        return log.channels, (log.origin + stamps).round(_DIGITS)

    def _learn(self, lines: bytes, table: Table, places: Mapping[str, int], rows: Floats) -> _Pattern | None:
        """The pattern of these lines, if it reads them just as the readers did."""
        names = channel_names(tuple(table.headers))[0]
        numeric = [name for name, column in zip(names, table.columns, strict=True) if isinstance(column, np.ndarray)]
        tokens = list(_TOKEN.finditer(_flags_as_numbers(lines).strip().splitlines()[0]))
        if sum(token[1] is not None for token in tokens) != len(numeric) or "," in (
            table.decimal,
            self._options.decimal,
        ):
            return None
        clock = name_key(self._options.time or "") if self.has_clock else None
        found = [0 if name_key(name) == clock else places.get(self._named(name), -1) for name in numeric]
        shape = b"".join(_NUMBER if token[1] else re.escape(token[0]) for token in tokens)
        ticks = TICKS_PER_SECOND.get(self._options.time_unit or "", np.nan)
        pattern = _Pattern(re.compile(rb"^%b\r?$" % shape, re.MULTILINE), np.array(found), ticks, rows.shape[1])
        # Clocks other than a plain count agree with one now and then, as when nanoseconds stand at 0.
        plain = not self.has_clock or (0 in found and not any(re.search("n(ano)?secs?$", name) for name in numeric))
        again = pattern.read(lines) if plain else None
        same = again is not None and again.shape == rows.shape and np.allclose(again, rows, 0, 1e-5, equal_nan=True)
        return pattern if same else None


@dataclass(frozen=True)
class _Pattern:
    """The one shape that most senders give every line, numbers aside.

    The readers spend a millisecond or two on a batch however short it is: as much as all else in a watch.
    """

    line: re.Pattern[bytes]
    places: Ints
    """Where each number goes in a sample; -1 for nowhere."""
    ticks: float
    width: int

    def read(self, lines: bytes) -> Floats | None:
        """The samples, or None unless every line has the shape."""
        lines = _flags_as_numbers(lines).strip()
        matches = self.line.findall(lines)
        if len(matches) != lines.count(b"\n") + 1:
            return None
        rows = np.full((len(matches), self.width + 1), np.nan)
        try:
            rows[:, self.places] = np.array(matches, dtype=float).reshape(len(matches), -1)
        except ValueError:
            return None
        rows[:, 0] = (rows[:, 0] / self.ticks).round(_DIGITS)
        return rows[:, :-1]


def _flags_as_numbers(lines: bytes) -> bytes:
    return lines.replace(b"true", b"1").replace(b"false", b"0")
