"""CSV and JSON, from standard input or MQTT, read by the file readers a few lines at a time."""

import codecs
import json
import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from keelwatch.errors import KeelwatchError, ReadError
from keelwatch.limits import MAX_CHANNELS
from keelwatch.live.feeds import GRACE, Parser
from keelwatch.live.links import Parcel
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, name_key
from keelwatch.logs.table import delimited, jsonl
from keelwatch.logs.table.columns import NotALogError, Table
from keelwatch.logs.table.names import channel_names
from keelwatch.signals.layout import Layout
from keelwatch.types import Bools, Floats

_LONGEST_LINE = 2**20
_HEAD_LINES = 200
"""The header must be among this many of the first lines."""
_FULLEST_SECOND = 100_000
_PLACE = "keelwatch:place"
"""A key added to each MQTT record, which tells the message that a row came from."""
_UNREADABLE = (KeelwatchError, pl.exceptions.PolarsError)


class _Tables:
    """Reads the successive tables of one sender, with the clock of the first, and leaves their rows as they came."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = replace(options, channels=None)
        self._is_settled = False
        self.doubt: ReadError | None = None
        """Why the last table had no clock, if no table has had one."""

    def read(self, table: Table) -> tuple[Mapping[str, Channel], Floats | None]:
        """The channels, and each row's seconds on the sender's clock (NaN if unreadable), if there is a clock."""
        try:
            log, self.doubt = table.recording(self._options, as_sent=True), None
        except ReadError as error:
            if self._is_settled:
                raise
            self.doubt = error
            return table.recording(ReadOptions(rate=1, decimal=self._options.decimal)).channels, None
        if log.origin is None:
            return log.channels, None
        stamps = next(iter(log.channels.values())).time
        if not self._is_settled and np.isfinite(stamps).any():
            clock, unit = next(iter(log.clocks.items()))
            self._options = ReadOptions(time=clock, time_unit=unit or None, decimal=self._options.decimal)
            self._is_settled = True
        # Rounded, a row that comes twice has the same stamp whichever rows it comes with.
        return log.channels, (log.origin + stamps).round(6)


class _TableParser(Parser):
    def _placed(self, channels: Mapping[str, Channel], rows: int) -> Floats:
        """Samples with these channels in their columns, and no stamps yet."""
        self.heard, samples = True, self.blank(rows)
        found = self.layout.locate(list(channels))
        for name, column in found.items():
            samples[:, column + 1] = channels[name].values
        if not channels.keys() <= self.carried.keys():
            self.carried |= {
                name: channels[name].unit for name in (found if len(self.carried) > MAX_CHANNELS else channels)
            }
        return samples


class LineParser(_TableParser):
    """CSV or JSON Lines, whichever the first lines turn out to be."""

    def __init__(self, layout: Layout, options: ReadOptions, name: str) -> None:
        super().__init__(layout)
        self._name, self._options, self._tables = name, replace(options, channels=None), _Tables(options)
        self._text = b""
        self._began = math.inf
        self._table_of: Callable[[bytes], Table] | None = None
        self._counted = 0
        self._same_second = self.blank(0)

    def parse(self, parcels: Sequence[Parcel]) -> Floats:
        """The rows of the whole lines so far."""
        self._text += b"".join(parcel.data for parcel in parcels)
        if self._text:
            self._began = min(self._began, time.monotonic())
        return self._spread(self._rows(patient=time.monotonic() - self._began < GRACE))

    def finish(self, *, ended: bool) -> Floats:
        """A last line with no line end is whole if the input ended there, and cut if the watch was stopped."""
        self._text += b"\n" * ended
        return self._spread(self._rows(patient=False), last=True)

    def _rows(self, *, patient: bool) -> Floats:
        if self._table_of is None:
            self._find_format(patient)
        end = max(self._text.rfind(b"\n"), self._text.rfind(b"\r")) + 1 if self._table_of else 0
        lines, self._text = self._text[:end], self._text[end:][-_LONGEST_LINE:]
        if not (self._table_of and lines.strip()):
            return self.blank(0)
        rows, stamps = self.blank(0), None
        with suppress(*_UNREADABLE):
            table = self._table_of(lines)
            channels, stamps = self._tables.read(table)
            rows = self._placed(channels, len(table))
        self.unreadable += max(0, lines.strip().count(b"\n") + 1 - len(rows))
        if np.isnan(rows).all():
            return self.blank(0)
        if self._tables.doubt:
            raise self._tables.doubt
        rows[:, 0] = (self._counted + np.arange(len(rows))) / (self._options.rate or 1) if stamps is None else stamps
        self._counted += len(rows)
        return rows

    def _find_format(self, patient: bool) -> None:
        """A header that names none of the model's channels may be a title, so it is believed only in the end."""
        self._text = self._text.removeprefix(codecs.BOM_UTF8)
        lines = re.findall(rb"[^\r\n]*(?:\r*\n|\r)", self._text[: self._text.rfind(b"\n") + 1 or None])[:_HEAD_LINES]
        if any(re.match(rb'\s*\{\s*"', line) for line in lines[:5]):
            self._table_of = lambda lines: jsonl.table([lines], self._name, [], whole=False)
            return
        patient = patient and len(lines) < _HEAD_LINES
        with suppress(*[ReadError] * patient):
            dialect = delimited.sniff(
                [line.decode(errors="replace") for line in lines], self._name, self._options.decimal
            )
            if dialect and (not patient or self.layout.locate(channel_names(tuple(dialect.header.names))[0])):
                self._table_of = partial(delimited.table, dialect=dialect, name=self._name, options=self._options)
                self._text, self.complete = self._text[sum(map(len, lines[: dialect.start])) :], True
            elif len(lines) == _HEAD_LINES:
                self._text = self._text[sum(map(len, lines[: _HEAD_LINES // 2])) :]

    def _spread(self, rows: Floats, *, last: bool = False) -> Floats:
        """Space out the rows of each second, where a clock of whole seconds is too coarse for the model's rows."""
        rows, self._same_second = np.concatenate([self._same_second, rows]), rows[:0]
        if not len(rows) or self.layout.step > 2 / 3 or (np.modf(rows[:, 0])[0] > 0).any():
            return rows
        starts = np.flatnonzero(np.append(True, rows[1:, 0] != rows[:-1, 0]))
        sizes = np.diff(starts, append=len(rows))
        done = len(rows) if last else starts[-1]
        self._same_second = rows[done:][:_FULLEST_SECOND].copy()
        rows[:, 0] += (np.arange(len(rows)) - np.repeat(starts, sizes)) / np.repeat(sizes, sizes)
        return rows[:done]


class MessageParser(_TableParser):
    """MQTT payloads. Each topic has its own keys, and its own clock or none."""

    remedy = "On MQTT a channel is a key of the payload, or `topic.key`. Check the topic as well."

    def __init__(self, layout: Layout, options: ReadOptions, name: str) -> None:
        super().__init__(layout)
        self._name, self._options = name, options
        self._topics: dict[str, _Tables] = {}
        self._keys = set(map(name_key, layout.names))
        self._lead = 0.0
        """The senders' clock less the time of arrival."""

    def parse(self, parcels: Sequence[Parcel]) -> Floats:
        """One sample per record that holds a channel of the model."""
        records = [(parcel, record) for parcel in parcels for record in _records(parcel)]
        lines: dict[str, list[bytes]] = {}
        for place, (parcel, record) in enumerate(records):
            lines.setdefault(parcel.topic, []).append(b'{"%b":%d,%b' % (_PLACE.encode(), place, record[1:]))
        rows, unclocked = self.blank(len(records)), np.zeros(len(records), dtype=bool)
        self.unreadable += len(records)
        for topic, own in lines.items():
            self._read(topic, own, rows, unclocked)
        arrivals = np.array([parcel.arrival for parcel, _ in records])
        retained = np.array([parcel.retained for parcel, _ in records], dtype=bool)
        if len(clocked := np.flatnonzero(np.isfinite(rows[:, 0]) & ~retained)):
            self._lead = float(np.median(rows[clocked, 0] - arrivals[clocked]))
        # The records of one message lead up to its arrival.
        later = np.searchsorted(arrivals, arrivals, side="right") - 1 - np.arange(len(records))
        rows[unclocked, 0] = (arrivals + self._lead - later / (self._options.rate or math.inf))[unclocked]
        rows[retained, 0] = -np.inf
        return rows[~np.isnan(rows[:, 1:]).all(axis=1)]

    def _read(self, topic: str, lines: list[bytes], rows: Floats, unclocked: Bools) -> None:
        """Fill in the rows of one topic's records."""
        tables = self._topics.get(topic) or _Tables(self._options)
        try:
            channels, stamps = tables.read(jsonl.table([b"\n".join(lines)], self._name, [], whole=False))
        except _UNREADABLE:
            return
        places = channels[_PLACE].values.astype(np.intp)
        named = {self._named(topic, key): channel for key, channel in channels.items() if key != _PLACE}
        rows[places] = self._placed(named, len(places))
        self.unreadable -= len(places)
        if np.isnan(rows[places]).all():
            return
        if tables.doubt and not isinstance(tables.doubt, NotALogError):  # it has a clock, in an unclear unit
            raise tables.doubt
        self._topics[topic] = tables
        rows[places, 0], unclocked[places] = stamps, stamps is None

    def _named(self, topic: str, key: str) -> str:
        """The fullest of a key's names that the model knows."""
        leaf = topic.rpartition("/")[2]
        names = (topic, leaf) if key == topic else (f"{topic}.{key}", f"{leaf}.{key}")
        return next((name for name in names if name_key(name) in self._keys), key)


def _records(parcel: Parcel) -> list[bytes]:
    """A payload as JSON objects of one line each. One that is not JSON is left for the reader to reject."""
    payload = parcel.data.strip()
    if not payload.startswith(b"{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(payload)
            items = value if isinstance(value, list) else [value]
            return [json.dumps(item if isinstance(item, dict) else {parcel.topic: item}).encode() for item in items]
    return [payload.replace(b"\n", b" ").replace(b"\r", b" ")]
