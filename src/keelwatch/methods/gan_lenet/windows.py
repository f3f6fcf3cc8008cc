"""From rows on the grid to windows of 32 rows, which every stage takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from keelwatch.errors import FitError
from keelwatch.methods.base import Case
from keelwatch.methods.finding import HEALTHY
from keelwatch.signals.angles import TurnRates
from keelwatch.signals.filters import Holder
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.spectra import band_levels
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.support.words import duration
from keelwatch.vehicle.names import name_words
from keelwatch.vehicle.roles import JUDGED, Role

SIDE = 32
"""Rows in a window, and pixels along an image's side."""
_FEWEST_WHOLE_ROWS = 24
SHORTEST_EXAMPLE = 8
"""Rows. Fewer would say almost nothing of a fault's spread."""
_MOST_WINDOWS = 1024
"""Per class: about the paper's 30,000 rows."""


@dataclass(frozen=True)
class Signal:
    """One column of a window."""

    column: int
    """Its channel's place in the layout."""
    kind: str
    """"value", an angle's "rate" of turn, a fast channel's "spread" within each row, or a "residual"."""
    name: str
    unit: str
    terms: Sequence[int] = ()
    weights: Sequence[float] = ()
    offset: float = 0.0
    """A residual is the weighted sum of the layout's columns in `terms`, less this offset."""


def signals_of(layout: Layout) -> list[Signal]:
    """Every signal that the layout offers. A channel that some healthy missions lack offers none.

    Nor does depth, unless it is all there is: from a few examples a network would learn where the fault happened.
    """
    signals = []
    for index, column in enumerate(layout.columns):
        if column.optional or column.role not in (*JUDGED, Role.COMMAND, Role.FLAG):
            continue
        if column.role is Role.ANGLE:
            signals.append(Signal(index, "rate", f"{column.name} (rate)", column.unit and f"{column.unit}/s"))
        else:
            signals.append(Signal(index, "value", column.name, column.unit))
        if column.wave:
            signals.append(Signal(index, "spread", f"{column.name} (spread)", column.unit))
    return [signal for signal in signals if "depth" not in name_words(signal.name)] or signals


class Cutter:
    """Cuts one mission into trailing windows as its rows arrive. Short gaps hold the last value."""

    def __init__(self, layout: Layout, signals: Sequence[Signal]) -> None:
        self._layout, self._signals = layout, signals
        self._columns = [signal.column for signal in signals]
        self._angles = np.flatnonzero([signal.kind == "rate" for signal in signals])
        self._rates = TurnRates(layout, np.array(self._columns, dtype=np.intp)[self._angles])
        self._held = Holder(np.full(len(signals), np.nan))
        self._rows = np.full((SIDE - 1, len(signals)), np.nan)
        self._whole = np.zeros(SIDE - 1, dtype=bool)

    def read(self, frames: Frames) -> Floats:
        """The signals of the next rows, shape (rows, signals); NaN where missing."""
        values = frames.values[:, self._columns]
        values[:, self._angles] = self._rates.push(frames) / self._layout.step
        for index, signal in enumerate(self._signals):
            if signal.kind == "spread":
                values[:, index] = band_levels(frames.waves[signal.column])[:, 0]
            elif signal.kind == "residual":
                values[:, index] = (frames.values[:, signal.terms] * signal.weights).sum(axis=1) - signal.offset
        return values

    def push(self, frames: Frames) -> tuple[Floats, Bools]:
        """A view of the window that ends at each row, shape (rows, 32, signals), and whether it can be used."""
        values = self.read(frames)
        rows = np.vstack([self._rows, self._held(values)])
        whole = np.concatenate([self._whole, ~np.isnan(values).any(axis=1) & ~frames.idle])
        self._rows, self._whole = rows[1 - SIDE :].copy(), whole[1 - SIDE :].copy()
        begun = ~np.isnan(rows[: len(values)]).any(axis=1)
        enough = np.convolve(whole, np.ones(SIDE), "valid") >= _FEWEST_WHOLE_ROWS
        return _sliding(rows), begun & enough & whole[SIDE - 1 :]


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows of each class, as z-scores against healthy data."""

    step: float
    """Seconds between rows."""
    signals: Sequence[Signal]
    mean: Floats
    deviation: Floats
    """Both of shape (signals,), in the signals' units."""
    classes: Mapping[str, Floats]
    """Shape (windows, 32, signals), for "healthy" first and then for each fault."""

    @property
    def healthy(self) -> Floats:
        """The healthy windows."""
        return self.classes[HEALTHY]

    @property
    def faults(self) -> dict[str, Floats]:
        """The other classes."""
        return {name: windows for name, windows in self.classes.items() if name != HEALTHY}

    def only(self, signals: Sequence[int] | Ints) -> Windows:
        """The same windows, with these signals alone."""
        return Windows(
            self.step,
            [self.signals[index] for index in signals],
            self.mean[signals],
            self.deviation[signals],
            {name: windows[:, :, signals] for name, windows in self.classes.items()},
        )

    def holding(self, classes: Mapping[str, Floats]) -> Windows:
        """Other windows of the same signals."""
        return replace(self, classes=classes)

    def in_units(self, name: str) -> Floats:
        """A class's windows in the signals' own units."""
        return self.classes[name] * self.deviation + self.mean


def gather(layout: Layout, healthy: Sequence[Frames], cases: Sequence[Case] = ()) -> Windows:
    """Cut up to 1024 evenly spread, overlapping windows from each class, in the signals that all classes have."""
    parts = {HEALTHY: list(healthy)}
    for case in sorted(cases, key=lambda case: case.fault):
        parts.setdefault(case.fault, []).append(case.faulty)
    presence = np.min([_presence(frames) for frames in parts.values()], axis=0)
    signals = [signal for signal in signals_of(layout) if presence[signal.column] >= _FEWEST_WHOLE_ROWS / SIDE]
    if not signals:
        raise FitError("No channel has steady data in both the healthy logs and the examples. Check them for gaps.")
    classes = {name: _cut(name, layout, signals, frames) for name, frames in parts.items()}
    rows = classes[HEALTHY].reshape(-1, len(signals))
    varies = np.ptp(rows, axis=0) > 1e-12 * np.abs(rows[0])
    mean = np.where(varies, rows.mean(axis=0), rows[0])
    # Any change in a signal that was constant is news, so the largest one in the examples fills the grey scale.
    change = np.max([np.abs(windows - mean).max(axis=(0, 1)) for windows in classes.values()], axis=0)
    deviation = np.where(varies, rows.std(axis=0), np.where(change > 1e-9 * np.abs(mean), change / 6, 1.0))
    scores = {name: ((windows - mean) / deviation).astype(np.float32) for name, windows in classes.items()}
    return Windows(layout.step, signals, mean, deviation, scores)


def _presence(parts: Sequence[Frames]) -> Floats:
    """Per column, the share of the rows in which it has data, among those in which most columns do."""
    present = np.concatenate([~np.isnan(frames.values[~frames.idle]) for frames in parts])
    alive = present[2 * present.sum(axis=1) >= present.sum(axis=1).max(initial=0)]
    share: Floats = alive.sum(axis=0) / max(len(alive), 1)
    return share


def _cut(name: str, layout: Layout, signals: Sequence[Signal], parts: Sequence[Frames]) -> Floats:
    """Evenly spread windows of one class, shared between its parts by their length."""
    total = sum(map(len, parts))
    picked = []
    for frames in filter(len, parts):
        windows, usable = Cutter(layout, signals).push(frames)
        if name != HEALTHY and not usable.any():
            windows = _mirrored(Cutter(layout, signals).read(frames)[~frames.idle])
            usable = np.ones(len(windows), dtype=bool)
        ends = np.flatnonzero(usable)
        share = min(math.ceil(_MOST_WINDOWS * len(frames) / total), len(ends))
        picked.append(windows[ends[np.linspace(0, len(ends) - 1, share).astype(int)]])
    if sum(map(len, picked)):
        return np.concatenate(picked)
    if name == HEALTHY:
        raise FitError(f"The healthy logs have no {too_short(layout)}")
    raise FitError(
        f"No example of {name} has {SHORTEST_EXAMPLE} whole rows ({duration(SHORTEST_EXAMPLE * layout.step)}). "
        "Give a longer one, or use the default method."
    )


def _mirrored(rows: Floats) -> Floats:
    """Windows from an example that is too short for one: its whole rows, run forwards and backwards in turn."""
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) < SHORTEST_EXAMPLE:
        return np.empty((0, SIDE, rows.shape[1]))
    return _sliding(np.pad(rows, ((0, len(rows) + SIDE - 1), (0, 0)), mode="symmetric"))


def _sliding(rows: Floats) -> Floats:
    """A view of every window of the rows, shape (windows, 32, signals)."""
    return np.lib.stride_tricks.sliding_window_view(rows, SIDE, axis=0).swapaxes(1, 2)


def too_short(layout: Layout) -> str:
    """The end of an error about data that holds no window."""
    return (
        f"unbroken stretch of {SIDE} rows ({duration(SIDE * layout.step)}), which one image takes. "
        "Give longer ones, or use the default method."
    )
