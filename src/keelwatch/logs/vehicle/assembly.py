"""Choosing channels before they are decoded, and making a recording of them afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from keelwatch.errors import LimitError, ReadError
from keelwatch.limits import MAX_CHANNELS, MAX_SAMPLES
from keelwatch.logs.recording import Channel, Recording, matching
from keelwatch.types import Floats
from keelwatch.words import listing

LONGEST_ARRAY = 36
"""Longer arrays are images, scans or raw bytes rather than signals. A 6 x 6 covariance just fits."""
_YEARS = (946_684_800, 4_102_444_800)
"""2000 to 2100, in seconds since 1970: a clock that reads outside these was never set."""


class Selection:
    """Applies `channels=` and the limits to a log's channels, before any memory is spent on them."""

    def __init__(self, log: str, globs: Sequence[str] | None) -> None:
        self._log, self._globs = log, globs
        self._offered: list[str] = []
        self._channels = self._samples = 0

    def choose(self, names: Sequence[str], rows: int = 0) -> list[str]:
        """The wanted ones among some channels that have `rows` samples each."""
        chosen = matching(names, self._globs) if self._globs else list(names)
        self._offered += names[:1]
        self._channels += len(chosen)
        self.count(rows * len(chosen))
        return chosen

    def count(self, samples: int) -> None:
        """Add samples of chosen channels to the total."""
        self._samples += samples
        if self._channels > MAX_CHANNELS or self._samples > MAX_SAMPLES:
            limit = f"{MAX_CHANNELS:,} channels" if self._channels > MAX_CHANNELS else f"{MAX_SAMPLES:,} samples"
            raise LimitError(f"{self._log} has more than the limit of {limit}. Choose some with --channels.")

    def nothing_found(self, notes: Sequence[str]) -> ReadError:
        """The error for a log that gave no channel."""
        if self._globs and self._offered:
            return ReadError(
                f"No channel of {self._log} matches {listing(self._globs)}. "
                f"It has names like {listing(sorted(self._offered), 12)}. List them with `keelwatch inspect --all`."
            )
        return ReadError(" ".join([f"{self._log} has no numeric data.", *notes, "Check that it was saved whole."]))


def assemble(
    path: Path,
    channels: Mapping[str, Channel],
    selection: Selection,
    notes: Sequence[str],
    *,
    hints: Mapping[str, str],
    epoch: float | None,
) -> Recording:
    """A recording of channels whose times are still on the source's clock. Those arrays are changed in place.

    `epoch` is the time since 1970 at which that clock read zero, if it is known.
    """
    clocks = {id(channel.time): channel.time for channel in channels.values() if len(channel.time)}
    if not clocks:
        raise selection.nothing_found(notes)
    origin = min(float(time.min()) for time in clocks.values())
    orders = {}
    for key, time in clocks.items():
        time -= origin
        if (time[1:] < time[:-1]).any():
            orders[key] = np.argsort(time, kind="stable")
            time[:] = time[orders[key]]
    ordered = {
        name: replace(channel, values=channel.values[orders[id(channel.time)]])
        if id(channel.time) in orders
        else channel
        for name, channel in sorted(channels.items())
    }
    dated = epoch is not None and _YEARS[0] < epoch + origin < _YEARS[1]
    start = datetime.fromtimestamp((epoch or 0) + origin, UTC) if dated else None
    return Recording(
        ordered, name=path.name, notes=tuple(notes), start=start, origin=origin, hints=hints, paths=(path,)
    )


def steps(time: Sequence[float] | Floats, values: Sequence[float] | Floats) -> Channel:
    """A state that is worked out from events, and holds until its next sample."""
    return Channel(np.array(time, dtype=float), np.array(values, dtype=float))
