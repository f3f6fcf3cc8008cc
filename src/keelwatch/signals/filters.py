"""Causal filters that carry their state from block to block. NumPy only: scipy.signal is slow to import."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from keelwatch.support.types import Bools, Floats, Ints

_GROUP = 12
_GROUPS = 43
"""Rows are filtered in groups, and this many groups at a time, so that the recursion becomes matrix products."""


class Smoothers:
    """Exponential moving averages down the rows, one per time constant in `spans` (1 passes all through)."""

    def __init__(self, spans: Sequence[float], *, start_at_first: bool = False) -> None:
        self._spans = tuple(spans)
        self._gain = 1 / np.array(spans)[:, None]
        self._level: Floats | None = None
        self._start_at_first = start_at_first

    def __call__(self, block: Floats, out: Floats | None = None) -> Floats:
        """Filter the next rows, shape (rows, columns), which must be finite, to shape (spans, rows, columns)."""
        rows, columns = block.shape
        if out is None:
            out = np.empty((len(self._spans), rows, columns), dtype=np.result_type(block, np.float32))
        if not out.size:
            return out
        if self._level is None:
            self._level = np.tile(block[0] * float(self._start_at_first), (len(self._spans), 1))
        if rows == 1:  # the usual case on a live link
            out[:, 0] = self._level = (1 - self._gain) * self._level + self._gain * block
            return out
        start = 0
        while start < rows:
            size = min(_GROUP, rows - start)
            stop = start + size * min(_GROUPS, (rows - start) // size)
            self._level = self._filter(block[start:stop].reshape(-1, size, columns), self._level, out[:, start:stop])
            start = stop
        return out

    def _filter(self, groups: Floats, level: Floats, out: Floats) -> Floats:
        """Each group's rows are a fixed mixture of its inputs and of the level with which it begins."""
        count, size, columns = groups.shape
        within, between = _kernels(self._spans, size, out.dtype)
        stacked = np.empty((count, size + len(level), columns), dtype=out.dtype)
        stacked[:, :size] = groups
        ends = np.empty((len(level), count, columns), dtype=out.dtype)
        ends[:, 0], ends[:, 1:] = level, (within[:, 0, -1, :size] @ groups[:-1]).swapaxes(0, 1)
        stacked[:, size:] = (between[:, :count, :count] @ ends).swapaxes(0, 1)
        np.matmul(within, stacked, out=out.reshape(len(level), count, size, columns))
        return out[:, -1].copy()


class Smoother:
    """One exponential moving average, with a time constant of `rows`."""

    def __init__(self, rows: float, *, start_at_first: bool = False) -> None:
        self._smoothers = Smoothers([rows], start_at_first=start_at_first)

    def __call__(self, block: Floats) -> Floats:
        """Filter the next rows, shape (rows, columns), which must be finite."""
        smooth: Floats = self._smoothers(block)[0]
        return smooth


@lru_cache(maxsize=256)
def _kernels(spans: tuple[float, ...], size: int, dtype: np.dtype[Any]) -> tuple[Floats, Floats]:
    """Per span: the weights of inputs and starting levels within a group, and of groups' ends on later groups."""
    decay = 1 - 1 / np.array(spans, dtype=float)[:, None, None]
    lag = np.abs(np.arange(_GROUPS)[:, None] - np.arange(_GROUPS))
    inputs = np.tril((1 - decay) * decay ** lag[:size, :size])
    levels = decay ** np.arange(1, size + 1)[:, None] * np.eye(len(spans))[:, None]
    between = np.tril(decay ** (size * lag))
    # Weights too small to matter would make subnormal products, which are very slow.
    between[between < 1e-20] = 0
    return np.concatenate([inputs, levels], axis=2)[:, None].astype(dtype), between.astype(dtype)


class Holder:
    """Replaces NaN by the column's last value, or by `initial` before there is one."""

    def __init__(self, initial: Floats) -> None:
        self.last = initial

    def __call__(self, block: Floats) -> Floats:
        """Fill the next rows, shape (rows, columns)."""
        if (missing := np.isnan(block)).any():
            source = np.maximum.accumulate(np.where(missing, 0, np.arange(1, len(block) + 1)[:, None]))
            block = np.take_along_axis(np.vstack([self.last, block]), source, axis=0)
        if len(block):
            self.last = block[-1].copy()
        return block


class RunCounter:
    """Counts rows down each column for as long as a condition holds."""

    def __init__(self, columns: int) -> None:
        self._run = np.zeros(columns, dtype=np.intp)

    def __call__(self, holds: Bools, counts: Bools) -> tuple[Ints, Ints]:
        """The columns in which the condition held at all, and their runs, with shape (rows, those columns).

        Both arguments have shape (rows, columns). A row that does not count neither adds to a run nor ends it.
        """
        busy = np.flatnonzero(holds.any(axis=0))
        carried, self._run = self._run[busy], np.zeros(len(self._run), dtype=np.intp)
        if not busy.size:
            return busy, np.empty((len(holds), 0), dtype=np.intp)
        total = carried + counts[:, busy].cumsum(axis=0)
        runs = total - np.maximum.accumulate(np.where(holds[:, busy], 0, total))
        self._run[busy] = runs[-1]
        return busy, runs
