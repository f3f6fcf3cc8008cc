"""The one type that every reader returns."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from fnmatch import translate
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from keelwatch.errors import LimitError
from keelwatch.limits import MAX_CHANNELS, MAX_SAMPLES
from keelwatch.support.tabular import Columns, pandas_frame, polars_frame
from keelwatch.support.types import Floats
from keelwatch.support.words import count, duration

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

CRITICAL, ERROR, WARNING, NOTICE, INFO = 2, 3, 4, 5, 6
"""Some steps of MAVLink's MAV_SEVERITY, which runs from 0 (emergency) to 7 (debug)."""


@dataclass(frozen=True)
class Message:
    """A text, error or failsafe that the autopilot itself reported."""

    time: float
    """Seconds from the log's start."""
    text: str
    severity: int = INFO
    """MAV_SEVERITY: lower is worse. DataFlash keeps none for its texts, so they are all `INFO`."""
    subsystem: str = ""
    """For a coded error, what it is about, such as "Leak failsafe". Empty for free text."""
    cleared: bool = False
    """It tells that the subsystem's error has ended."""

    def shifted(self, seconds: float) -> Message:
        """The same message, that much later."""
        return replace(self, time=self.time + seconds)


@dataclass(frozen=True, eq=False)
class Channel:
    """One signal on its own clock. Channels of one table or message share one `time` array."""

    time: Floats
    """Shape (n,): seconds from the log's start, never decreasing."""
    values: Floats
    """Shape (n,): NaN where nothing was measured."""
    unit: str = ""


class _Deferred(Channel):
    """A channel whose values are decoded when they are first asked for."""

    def __getattr__(self, name: str) -> Floats:
        if name != "values":
            raise AttributeError(name)
        # The decoder holds the file's bytes, so it is let go of. Another thread may have got here first.
        if decode := self.__dict__.get("_decode"):
            self.__dict__.setdefault("values", decode())
            self.__dict__.pop("_decode", None)
        return self.values

    def __reduce__(self) -> tuple[type[Channel], tuple[Floats, Floats, str]]:
        return Channel, (self.time, self.values, self.unit)


def deferred(time: Floats, decode: Callable[[], Floats], unit: str = "") -> Channel:
    """A channel that costs nothing until its values are used. Of an autopilot's hundreds, most never are."""
    channel = object.__new__(_Deferred)
    channel.__dict__.update(time=time, unit=unit, _decode=decode)
    return channel


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """One mission's channels, and what the reader has to say about them."""

    channels: Mapping[str, Channel]
    _: KW_ONLY
    name: str = "the log"
    notes: tuple[str, ...] = ()
    """What was assumed, skipped or salvaged."""
    start: datetime | None = None
    origin: float | None = 0.0
    """What the source's own clock read at time 0, in seconds; None if the times come from `rate=`."""
    hints: Mapping[str, str] = field(default_factory=dict)
    """Roles that the format itself knows, by channel name."""
    platform: str = ""
    """What wrote it: "ArduSub", "ArduRover", "PX4", "general" for another autopilot, "ROS"; empty for a table."""
    parameters: Mapping[str, float] = field(default_factory=dict)
    """The autopilot's parameters, as far as they are known."""
    messages: tuple[Message, ...] = ()
    """What the autopilot said, in order of time."""
    paths: tuple[Path, ...] = ()
    """The files that it was read from."""
    clocks: Mapping[str, str] = field(default_factory=dict)
    """For tables: the unit or format of each clock column, by its `name_key`. Empty text if `rate=` overruled it."""

    @property
    def duration(self) -> float:
        """Seconds from the start to the last sample."""
        return max((float(c.time[-1]) for c in self.channels.values() if len(c.time)), default=0.0)

    def between(self, start: float, end: float) -> Recording:
        """The samples and messages with `start <= time < end`, on the same clock."""
        cuts: dict[int, tuple[slice, Floats]] = {}
        channels = {}
        for name, channel in self.channels.items():
            if id(channel.time) not in cuts:
                rows = slice(*np.searchsorted(channel.time, (start, end)))
                cuts[id(channel.time)] = rows, channel.time[rows]
            rows, time = cuts[id(channel.time)]
            channels[name] = Channel(time, channel.values[rows], channel.unit)
        messages = tuple(message for message in self.messages if start <= message.time < end)
        return replace(self, channels=channels, messages=messages)

    def shifted(self, seconds: float) -> Recording:
        """The same samples and messages, that much later."""
        if not seconds:
            return self
        times = {id(channel.time): channel.time for channel in self.channels.values()}
        times = {key: np.round(time + seconds, 9) for key, time in times.items()}
        channels = {
            name: deferred(times[id(channel.time)], partial(getattr, channel, "values"), channel.unit)
            for name, channel in self.channels.items()
        }
        return replace(self, channels=channels, messages=tuple(message.shifted(seconds) for message in self.messages))

    def to_pandas(
        self, channels: Sequence[str] | None = None, *, rate: float | None = None, units: bool = False
    ) -> pd.DataFrame:
        """A frame with a `time` column in seconds, and a column for each channel.

        Args:
            channels: Names or globs of the channels to give; all by default.
            rate: Rows a second, each with every channel's latest sample. By default there is a row for each time at
                which anything was logged, and a channel is missing in the rows where it has no sample.
            units: Whether headers read `name [unit]`, from which `read` takes the units back.
        """
        return pandas_frame(self._columns(channels, rate, units))

    def to_polars(
        self, channels: Sequence[str] | None = None, *, rate: float | None = None, units: bool = False
    ) -> pl.DataFrame:
        """The same as `to_pandas`, as a Polars frame."""
        return polars_frame(self._columns(channels, rate, units))

    def _columns(self, channels: Sequence[str] | None, rate: float | None, units: bool) -> Columns:
        from keelwatch.logs.merging import as_columns  # here, since it needs this module

        return as_columns(self, channels, rate, units)

    def __repr__(self) -> str:
        return f"<Recording {self.name}: {count(len(self.channels), 'channel')}, {duration(self.duration)}>"


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A channel's name without the differences of case and spacing that editing a header brings."""
    return "".join(name.casefold().replace("_", " ").split())


def as_globs(patterns: Iterable[str] | None) -> list[str] | None:
    """A lone name or glob stands for a list of one."""
    return None if patterns is None else [patterns] if isinstance(patterns, str) else list(patterns)


def matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The names that equal or match any glob. Brackets are literal, as in `BAT[0].*`."""
    globs = [translate(name_key(pattern).replace("[", "[[]")) for pattern in patterns]
    fits = re.compile("|".join(globs)).match
    return [name for name in names if fits(name_key(name))] if globs else []


def check_size(name: str, channels: int, samples: int = 0) -> None:
    """Refuse a log that is past the limits. Readers call it before they make room for the samples."""
    for size, limit, noun in ((channels, MAX_CHANNELS, "channel"), (samples, MAX_SAMPLES, "sample")):
        if size > limit:
            raise LimitError(
                f"{name} has {count(size, noun)} or more, and the limit is {limit:,}. Split it, or save fewer channels."
            )
