"""CSV and JSON, from standard input or MQTT, read by the file readers a few lines at a time."""

import codecs
import json
import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from keelwatch.errors import NotALogError, ReadError
from keelwatch.live.links import Parcel
from keelwatch.live.parser import GRACE, Parser
from keelwatch.live.sender import Sender
from keelwatch.logs.table import delimited, jsonl
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.names import channel_names
from keelwatch.logs.timing.ticks import Ticks
from keelwatch.model.checker import Checker
from keelwatch.support.types import Floats

_LONGEST_LINE = 2**20
_HEAD_LINES = 200
"""The header must be among this many of the first lines."""
_MOST_TOPICS = 5000


class LineParser(Parser):
    """CSV or JSON Lines, whichever the first lines turn out to be."""

    def __init__(self, checker: Checker, name: str) -> None:
        super().__init__(checker, name)
        self._options = replace(checker.options, channels=None)
        self._text = b""
        self._began = math.inf
        self._sender: Sender | None = None
        self._counted = 0
        self._ticks, self._same_second = Ticks(), self.columns.blank(0)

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
        self._sender = self._sender or self._find_format(patient)
        end = self._whole() if self._sender else 0
        lines, self._text = self._text[:end], self._text[end:][-_LONGEST_LINE:]
        if not (self._sender and lines.strip()):
            return self.columns.blank(0)
        rows = self._sender.read(lines)
        self.unreadable += max(0, lines.strip().count(b"\n") + 1 - len(rows))
        if self._sender.has_clock or np.isnan(rows).all():
            return rows
        if self._sender.doubt:
            raise self._sender.doubt
        rows[:, 0] = (self._counted + np.arange(len(rows))) / (self._options.rate or np.nan)
        self._counted += len(rows)
        return rows

    def _whole(self) -> int:
        """How much of the waiting text is whole lines."""
        return max(self._text.rfind(b"\n"), self._text.rfind(b"\r")) + 1

    def _find_format(self, patient: bool) -> Sender | None:
        """A header that names no channel of use may be a title, so it is believed only in the end."""
        self._text = self._text.removeprefix(codecs.BOM_UTF8)
        lines = self._text[: self._whole()].splitlines(keepends=True)[:_HEAD_LINES]
        if any(re.match(rb'\s*\{\s*"', line) for line in lines[:5]):
            return Sender(self, self._options, partial(_json_table, self.name))
        patient = patient and len(lines) < _HEAD_LINES
        with suppress(*[ReadError] * patient):
            dialect = delimited.sniff(
                [line.decode(errors="replace") for line in lines], self.name, self._options.decimal
            )
            if dialect and (not patient or any(map(self.columns.wants, channel_names(tuple(dialect.header.names))[0]))):
                self._text, self.complete = self._text[sum(map(len, lines[: dialect.start])) :], True
                table_of = partial(delimited.table, dialect=dialect, name=self.name, options=self._options)
                return Sender(self, self._options, table_of)
        if len(lines) == _HEAD_LINES:
            self._text = self._text[sum(map(len, lines[: _HEAD_LINES // 2])) :]
        return None

    def _spread(self, rows: Floats, *, last: bool = False) -> Floats:
        """Space out the rows of each second, where a clock of whole seconds is too coarse for the model's rows."""
        if self.columns.step > 2 / 3:
            return rows
        stamps, rows = self._ticks.push(rows[:, 0], last=last), self.columns.joined(self._same_second, rows)
        rows, self._same_second = rows[: len(stamps)], rows[len(stamps) :]
        rows[:, 0] = stamps
        return rows


class MessageParser(Parser):
    """MQTT payloads. Each topic has its own keys, and its own clock or none."""

    remedy = "On MQTT a channel is a key of the payload, or `topic.key`. Check the topic as well."

    def __init__(self, checker: Checker, name: str) -> None:
        super().__init__(checker, name)
        self._options = checker.options
        self._senders: dict[str, Sender] = {}
        self._lead = 0.0
        """The senders' clock less the time of arrival."""

    def parse(self, parcels: Sequence[Parcel]) -> Floats:
        """One sample per record that holds a channel of use."""
        records = [(parcel, record) for parcel in parcels for record in _records(parcel)]
        if not records:
            return self.columns.blank(0)
        topics: dict[str, list[int]] = {}
        for place, (parcel, _) in enumerate(records):
            topics.setdefault(parcel.topic, []).append(place)
        read = [self._read(topic, [records[place][1] for place in places]) for topic, places in topics.items()]
        rows, unclocked = self.columns.blank(len(records)), np.zeros(len(records), dtype=bool)
        for places, (own, lacks_clock) in zip(topics.values(), read, strict=True):
            rows[places], unclocked[places] = self.columns.joined(own), lacks_clock
        arrivals = np.array([parcel.arrival for parcel, _ in records])
        retained = np.array([parcel.retained for parcel, _ in records], dtype=bool)
        used = ~np.isnan(rows[:, 1:]).all(axis=1)
        if len(clocked := np.flatnonzero(np.isfinite(rows[:, 0]) & used & ~retained)):
            self._lead = float(np.median(rows[clocked, 0] - arrivals[clocked]))
        # The records of one message lead up to its arrival.
        later = np.searchsorted(arrivals, arrivals, side="right") - 1 - np.arange(len(records))
        rows[unclocked, 0] = (arrivals + self._lead - later / (self._options.rate or math.inf))[unclocked]
        rows[retained, 0] = -np.inf
        return rows[used]

    def _read(self, topic: str, records: list[bytes]) -> tuple[Floats, bool]:
        """Exactly one row per record of a topic, and whether they lack a clock."""
        sender = self._senders.get(topic) or Sender(
            self, self._options, partial(_json_table, self.name), partial(self._named, topic)
        )
        rows = sender.read(b"\n".join(records))
        if len(rows) != len(records):
            singles = [sender.read(record) for record in records]
            rows = self.columns.joined(*(row if len(row) == 1 else self.columns.blank(1) for row in singles))
            self.unreadable += sum(len(row) != 1 for row in singles)
        # Having no clock is fine, but one whose unit is unclear is for the user to settle.
        if sender.doubt and not isinstance(sender.doubt, NotALogError) and not np.isnan(rows).all():
            raise sender.doubt
        if len(self._senders) < _MOST_TOPICS:
            self._senders[topic] = sender
        return rows, not sender.has_clock

    def _named(self, topic: str, key: str) -> str:
        """The fullest of a key's names that is known."""
        leaf = topic.rpartition("/")[2]
        names = (topic, leaf) if key == topic else (f"{topic}.{key}", f"{leaf}.{key}")
        return next((name for name in names if self.columns.knows(name)), key)


def _json_table(name: str, lines: bytes) -> Table:
    return jsonl.table([lines], name, [], whole=False)


def _records(parcel: Parcel) -> list[bytes]:
    """A payload as JSON objects of one line each. One that is not JSON is left for the reader to reject."""
    payload = parcel.data.strip()
    if not payload.startswith(b"{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(payload)
            items = value if isinstance(value, list) else [value]
            return [json.dumps(item if isinstance(item, dict) else {parcel.topic: item}).encode() for item in items]
    return [payload.replace(b"\n", b" ").replace(b"\r", b" ")]
