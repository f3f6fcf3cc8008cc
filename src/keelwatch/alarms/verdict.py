"""The three verdicts, and the sentence that explains each."""

from collections.abc import Sequence

import numpy as np

from keelwatch.alarms.coverage import Coverage
from keelwatch.alarms.events import Event
from keelwatch.errors import ChannelError
from keelwatch.logs.recording import Recording
from keelwatch.signals.layout import Layout
from keelwatch.support.words import clock, count, duration, listing


def mismatch(log: Recording, layout: Layout) -> str | None:
    """Why the log's channels do not suffice, or None. A log that cannot be this vehicle's is an error."""
    found = layout.locate(list(log.channels))
    units = [
        f"{name} is in {unit}, not {trained}"
        for name, column in found.items()
        if (unit := log.channels[name].unit) and (trained := layout.columns[column].unit)
        if unit.casefold() != trained.casefold()
    ]
    if units:
        raise ChannelError(f"{log.name} has other units than the model: {listing(units)}. Convert them or refit.")
    present = set(found.values())
    lacking = [c.name for index, c in enumerate(layout.columns) if index not in present and not c.optional]
    if found and not lacking:
        return next(filter(None, (_too_slow(log, name, layout, column) for name, column in found.items())), None)
    text = f"{log.name} lacks {count(len(lacking), 'channel')} that the model needs: {listing(lacking)}."
    others = [name for name in log.channels if name not in found]
    text += f" It has: {listing(others)}. Rename them or refit." if others else " Log them or refit."
    if not found:
        raise ChannelError(text)
    return text


def _too_slow(log: Recording, name: str, layout: Layout, column: int) -> str | None:
    time, needed = log.channels[name].time, layout.columns[column].wave / layout.step
    if not needed or len(time) < 3 or (step := np.diff(time[:1000]).mean()) * needed <= 2:
        return None
    return (
        f"{name} is logged at {1 / step:.3g} Hz, too slow for a model that was fitted at {needed:,.0f} Hz. "
        "Log it faster or refit."
    )


def verdict_of(events: Sequence[Event], coverage: Coverage, lacking: str | None) -> tuple[str, str]:
    """The verdict and its reason. An alarm outranks doubt, and doubt outranks health."""
    if events:
        main = max(events, key=lambda event: event.weight)
        named = f" ({main.fault})" if main.fault else ""
        others = f" It is the largest of {len(events):,} events." if len(events) > 1 else ""
        return (
            "fault",
            f"From {clock(main.start)} to {clock(main.end)}, {main.evidence[0]}{named}.{others}",
        )
    if doubt := lacking or coverage.doubt():
        return "inconclusive", doubt
    return (
        "healthy",
        f"No channel left its healthy range in the {duration(coverage.seconds)} that were judged.",
    )
