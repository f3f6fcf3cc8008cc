"""Sensor faults added to any channel of any recording."""

import math
from dataclasses import replace

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.logs.recording import Recording
from keelwatch.support.words import listing

KINDS = ("bias", "drift", "stuck", "dropout", "noise", "gain")


def inject(
    log: Recording,
    channel: str,
    kind: str,
    *,
    size: float = 0.0,
    start: float = 0.0,
    end: float = math.inf,
    seed: int = 0,
) -> Recording:
    """A copy of `log` with a fault in one channel from `start` to `end` seconds.

    `size` is in the channel's unit for "bias" (the offset), "drift" (the offset reached at the end) and
    "noise" (the deviation). For "gain" it is the share of the signal that is lost. "stuck" and "dropout"
    have no size.
    """
    if kind not in KINDS:
        raise UsageError(f"{kind!r} is not a kind of fault. Choose from: {', '.join(KINDS)}.")
    if channel not in log.channels:
        raise UsageError(f"{log.name} has no channel {channel}. It has: {listing(log.channels)}.")
    original = log.channels[channel]
    during = (original.time >= start) & (original.time <= end)
    if not during.any():
        raise UsageError(f"{channel} has no samples from {start} to {end} s. Choose a span inside the log.")
    values = original.values.astype(float)
    time, span = original.time[during], values[during]
    match kind:
        case "bias":
            span += size
        case "drift":
            span += size * (time - time[0]) / ((time[-1] - time[0]) or 1.0)
        case "stuck":
            span[:] = span[np.isnan(span).argmin()]
        case "dropout":
            span[:] = np.nan
        case "noise":
            span += np.random.default_rng(seed).normal(0, size, len(span))
        case "gain":
            span *= 1 - size
    values[during] = span
    return replace(
        log,
        channels={**log.channels, channel: replace(original, values=values)},
        notes=(*log.notes, f"A simulated fault ({kind}) was injected into {channel} from {time[0]:g} s."),
    )
