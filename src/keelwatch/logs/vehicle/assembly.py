"""Choosing channels before they are decoded, and making a recording of them afterwards."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from keelwatch.errors import LimitError, ReadError
from keelwatch.limits import MAX_CHANNELS, MAX_SAMPLES
from keelwatch.logs.recording import Channel, Message, Recording, matching, name_key
from keelwatch.support.types import Floats
from keelwatch.support.words import listing

ANGLES = ("roll", "pitch", "yaw")
LONGEST_ARRAY = 36
"""Longer arrays are images, scans or raw bytes rather than signals. A 6 x 6 covariance just fits."""
_YEARS = (946_684_800, 4_102_444_800)
"""2000 to 2100, in seconds since 1970: a clock that reads outside these was never set."""


class Selection:
    """Applies `channels=` and the limits to a log's channels, before any memory is spent on them."""

    def __init__(self, log: str, globs: Sequence[str] | None) -> None:
        self._log, self._globs = log, globs
        self._stems = [re.split(r"[*?]", name_key(glob))[0] for glob in globs or ["*"]]
        self._offered: list[str] = []
        self._channels = self._samples = 0

    def could_choose(self, prefix: str) -> bool:
        """Whether a channel whose name starts like this could be chosen."""
        key = name_key(prefix)
        return any(stem.startswith(key) or key.startswith(stem) for stem in self._stems)

    def may_want(self, prefix: str) -> bool:
        """`could_choose`, for channels that the log has. If none is chosen, the error names these."""
        if self.could_choose(prefix):
            return True
        self._offered.append(f"{prefix}*")
        return False

    def choose(self, names: Sequence[str], rows: int = 0) -> list[str]:
        """The wanted ones among some channels that have `rows` samples each."""
        chosen = matching(names, self._globs) if self._globs else list(names)
        self._offered += names[:1]
        self._channels += len(chosen)
        self._samples += rows * len(chosen)
        if self._channels > MAX_CHANNELS or self._samples > MAX_SAMPLES:
            limit = f"{MAX_CHANNELS:,} channels" if self._channels > MAX_CHANNELS else f"{MAX_SAMPLES:,} samples"
            raise LimitError(f"{self._log} has more than the limit of {limit}. Choose some with --channels.")
        return chosen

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
    hints: Mapping[str, str] | None = None,
    platform: str,
    parameters: Mapping[str, float] | None = None,
    messages: Sequence[Message] = (),
    epoch: float | None,
    origin: float | None = None,
) -> Recording:
    """A recording of channels whose times are still on the source's clock. Those arrays are changed in place.

    `epoch` is the time since 1970 at which that clock read zero, if it is known. `origin` is its reading at
    the log's start, where that may be before the first sample of these channels.
    """
    clocks = {id(channel.time): channel.time for channel in channels.values() if len(channel.time)}
    if not clocks:
        raise selection.nothing_found(notes)
    origin = min(np.inf if origin is None else origin, *(float(time.min()) for time in clocks.values()))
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
    said = [replace(message, time=max(message.time - origin, 0.0)) for message in messages]
    dated = epoch is not None and _YEARS[0] < epoch + origin < _YEARS[1]
    start = datetime.fromtimestamp((epoch or 0) + origin, UTC) if dated else None
    return Recording(
        ordered,
        name=path.name,
        notes=tuple(notes),
        start=start,
        origin=origin,
        hints=hints or {},
        platform=platform,
        parameters=parameters or {},
        messages=tuple(sorted(said, key=lambda message: message.time)),
        paths=(path,),
    )


def steps(samples: Sequence[tuple[float, float]]) -> Channel:
    """A state that holds from each of these times until the next."""
    time, values = np.array(samples, dtype=float).T.copy()
    return Channel(time, values)


def euler_angles(w: Floats, x: Floats, y: Floats, z: Floats) -> dict[str, Floats]:
    """A quaternion's roll, pitch and yaw in radians; NaN where it was not filled in.

    Each of its own four parts changes with the heading, which says nothing about a vehicle's health.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        norm = w * w + x * x + y * y + z * z
        norm[norm == 0] = np.nan
        roll = np.arctan2(2 * (w * x + y * z), norm - 2 * (x * x + y * y))
        pitch = np.arcsin(np.clip(2 * (w * y - z * x) / norm, -1, 1))
        yaw = np.arctan2(2 * (w * z + x * y), norm - 2 * (y * y + z * z))
    return dict(zip(ANGLES, (roll, pitch, yaw), strict=True))
