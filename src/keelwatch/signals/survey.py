"""What each channel looks like over a set of missions: the facts that roles and the layout rest on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from keelwatch.logs.recording import Channel, Recording, name_key
from keelwatch.support.types import Floats

LARGEST = 1e25
"""No sensor reads this much. Larger values are unset memory or a marker, and count as missing."""


@dataclass
class Survey:
    """One channel across the missions in which it has data."""

    name: str
    unit: str = ""
    hint: str | None = None
    runs: list[Floats] = field(default_factory=list)
    """Each mission's finite values."""
    periods: list[float] = field(default_factory=list)
    """Each mission's usual time between samples."""
    pauses: list[float] = field(default_factory=list)
    """Each mission's long but ordinary time between samples."""

    @property
    def period(self) -> float:
        """The usual time between samples; infinite for a channel that is logged once."""
        return float(np.median(self.periods)) if self.periods else np.inf


def survey(logs: Sequence[Recording]) -> list[Survey]:
    """Survey every channel. The order is by name, so that the order of columns never matters."""
    found: dict[str, Survey] = {}
    for log in logs:
        timings: dict[int, tuple[float, float] | None] = {}
        for name, key in channel_keys(list(log.channels)).items():
            channel = log.channels[name]
            entry = found.setdefault(key, Survey(name, channel.unit, log.hints.get(name)))
            finite = _finite(channel)
            if not len(finite.values):
                continue
            entry.runs.append(np.asarray(finite.values, dtype=float))
            if finite is not channel:
                timing = _timing(finite.time)
            elif id(channel.time) in timings:
                timing = timings[id(channel.time)]
            else:
                timing = timings[id(channel.time)] = _timing(channel.time)
            if timing:
                entry.periods.append(timing[0])
                entry.pauses.append(timing[1])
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


def _timing(time: Floats) -> tuple[float, float] | None:
    steps = np.diff(time[:200_000])
    if not steps.any():
        return None
    pause = float(np.quantile(steps[steps > 0], 0.99, method="lower"))
    median = float(np.median(steps))
    # Samples that arrive in bursts, or share coarse stamps, have a median step far below their true period.
    mean = float(steps[steps <= pause].mean())
    return (median if median > 0.8 * mean else mean), pause
