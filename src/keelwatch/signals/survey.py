"""What each channel looks like over a set of missions: the facts that roles and the layout rest on."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from keelwatch.logs.recording import Channel, Recording, name_key
from keelwatch.support.types import Floats

LARGEST = 1e25
"""No sensor reads this much. Larger values are unset memory or a marker, and count as missing."""


_Timing = tuple[float, float]


@dataclass
class Survey:
    """One channel across the missions. Each fact is worked out on first use, since most channels need few or none."""

    name: str
    unit: str = ""
    hint: str | None = None
    channels: list[Channel] = field(default_factory=list, repr=False)
    timings: dict[int, _Timing | None] = field(default_factory=dict, repr=False)
    """By the identity of a clock. The surveys share it, as their channels share clocks."""

    @cached_property
    def runs(self) -> list[Floats]:
        """The finite values of each mission that has any."""
        return [np.asarray(channel.values, dtype=float) for channel in self._measured]

    @property
    def periods(self) -> list[float]:
        """Each mission's usual time between samples."""
        return [period for period, _ in self._timings]

    @property
    def pauses(self) -> list[float]:
        """Each mission's long but ordinary time between samples."""
        return [pause for _, pause in self._timings]

    @cached_property
    def period(self) -> float:
        """The usual time between samples; infinite for a channel that is logged once."""
        return statistics.median(self.periods) if self.periods else np.inf

    @cached_property
    def _measured(self) -> list[Channel]:
        return [channel for channel in map(_finite, self.channels) if len(channel.values)]

    @cached_property
    def _timings(self) -> list[_Timing]:
        for channel in self._measured:
            if id(channel.time) not in self.timings:
                self.timings[id(channel.time)] = _timing(channel.time)
        return [timing for channel in self._measured if (timing := self.timings[id(channel.time)])]


def survey(logs: Sequence[Recording]) -> list[Survey]:
    """Survey every channel. The order is by name, so that the order of columns never matters."""
    found: dict[str, Survey] = {}
    timings: dict[int, _Timing | None] = {}
    for log in logs:
        for name, key in channel_keys(list(log.channels)).items():
            channel = log.channels[name]
            if key not in found:
                found[key] = Survey(name, channel.unit, log.hints.get(name), timings=timings)
            found[key].channels.append(channel)
    return [found[key] for key in sorted(found)]


def channel_keys(names: Sequence[str]) -> dict[str, str]:
    """Each name's key for matching across logs. Names that differ only in case or spacing stay apart."""
    keys = [name_key(name) for name in names]
    shared = {key for index, key in enumerate(keys) if key in keys[:index]} if len(set(keys)) < len(keys) else ()
    return {name: f"{key} {name}" if key in shared else key for name, key in zip(names, keys, strict=True)}


def _finite(channel: Channel) -> Channel:
    if len(channel.values) and -LARGEST < channel.values.min() <= channel.values.max() < LARGEST:
        return channel
    finite = np.abs(channel.values) < LARGEST
    return Channel(channel.time[finite], channel.values[finite])


def _timing(time: Floats) -> _Timing | None:
    steps = np.diff(time[:200_000])
    if not steps.any():
        return None
    pause = float(np.quantile(steps[steps > 0], 0.99, method="lower"))
    median = float(np.median(steps))
    # Samples that arrive in bursts, or share coarse stamps, have a median step far below their true period.
    mean = float(steps[steps <= pause].mean())
    return (median if median > 0.8 * mean else mean), pause
