"""A recording's channels, which have clocks of their own, as the columns of one table."""

import math
from collections.abc import Sequence

import numpy as np

from keelwatch.errors import LimitError, UsageError
from keelwatch.limits import MAX_FRAME_CELLS
from keelwatch.logs.recording import Channel, Recording, as_globs
from keelwatch.logs.table.names import chosen, unique
from keelwatch.support.types import Floats


def as_columns(log: Recording, channels: Sequence[str] | None, rate: float | None, units: bool) -> dict[str, Floats]:
    """`time`, and then a column for each channel. The arguments are those of `Recording.to_pandas`."""
    wanted = log.channels if channels is None else chosen(list(log.channels), as_globs(channels), log.name)
    kept = {name: channel for name, channel in log.channels.items() if name in wanted}
    headers = [f"{name} [{channel.unit}]" if units and channel.unit else name for name, channel in kept.items()]
    signals = list(kept.values())
    columns = _merged(signals, log.name) if rate is None else _resampled(signals, rate, log.name)
    return dict(zip(unique(["time", *headers]), columns, strict=True))


def _merged(channels: Sequence[Channel], name: str) -> list[Floats]:
    """Every sample as it stands: an outer join on time. Samples of one channel that share a stamp each keep a row."""
    clocks = {id(channel.time): channel.time for channel in channels}
    if len(clocks) == 1:
        return [channels[0].time, *(channel.values for channel in channels)]
    stamps = np.unique(np.concatenate([np.empty(0), *clocks.values()]))
    places = {key: stamps.searchsorted(time) for key, time in clocks.items()}
    repeats = np.ones(len(stamps), dtype=np.intp)
    for place in places.values():
        np.maximum(repeats, np.bincount(place, minlength=len(stamps)), out=repeats)
    _check_size(name, int(repeats.sum()), len(channels))
    first = np.cumsum(repeats) - repeats
    rows = {key: first[place] + np.arange(len(place)) - place.searchsorted(place) for key, place in places.items()}
    table = np.full((len(channels), repeats.sum()), np.nan)
    for column, channel in zip(table, channels, strict=True):
        column[rows[id(channel.time)]] = channel.values
    return [np.repeat(stamps, repeats), *table]


def _resampled(channels: Sequence[Channel], rate: float, name: str) -> list[Floats]:
    """Each channel's latest sample at even times: a zero-order hold, which suits angles and states too."""
    if not 0 < rate < math.inf:
        raise UsageError(f"The rate must be a positive number of rows a second, not {rate}.")
    spans = [(channel.time[0], channel.time[-1]) for channel in channels if len(channel.time)] or [(0, -1 / rate)]
    first, last = math.ceil(np.min(spans, axis=0)[0] * rate), math.floor(np.max(spans, axis=0)[1] * rate + 1e-6)
    _check_size(name, last + 1 - first, len(channels))
    time = np.arange(first, last + 1) / rate
    return [time, *(np.r_[np.nan, channel.values][channel.time.searchsorted(time + 1e-9)] for channel in channels)]


def _check_size(name: str, rows: int, channels: int) -> None:
    if rows * channels > MAX_FRAME_CELLS:
        raise LimitError(
            f"As one frame, {name} would have {rows:,} rows of {channels:,} channels, and the limit is "
            f"{MAX_FRAME_CELLS:,} cells. Choose some with channels=, or ask for fewer rows with rate=."
        )
