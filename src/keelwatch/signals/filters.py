"""Causal filters that carry their state from block to block. NumPy only: scipy.signal is slow to import."""

from functools import lru_cache

import numpy as np

from keelwatch.types import Bools, Floats

_GROUP = 16


class Smoother:
    """An exponential moving average down the rows, with a time constant of `rows` (1 passes all through)."""

    def __init__(self, rows: float, *, start_at_first: bool = False) -> None:
        self._gain = 1 / rows
        self._level: Floats | None = None
        self._start_at_first = start_at_first

    def __call__(self, block: Floats) -> Floats:
        """Filter the next rows, shape (rows, columns), which must be finite."""
        if self._gain == 1 or not len(block):
            return block
        if self._level is None:
            self._level = block[0] if self._start_at_first else np.zeros(block.shape[1])
        if len(block) == 1:  # the usual case on a live link
            self._level = self._level + self._gain * (block[0] - self._level)
            return self._level[None].copy()
        smooth = _recur(block, 1 - self._gain, self._gain, self._level)
        self._level = smooth[-1].copy()
        return smooth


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
    """Sums a weight down each column since the last reset."""

    def __init__(self, columns: int) -> None:
        self._run: Floats = np.zeros(columns)

    def __call__(self, weight: Floats | Bools, reset: Bools) -> Floats:
        """`reset` has shape (rows, columns), and `weight` broadcasts to it. A reset row reads 0."""
        run = np.zeros(reset.shape)
        if not reset.all():
            busy = np.flatnonzero(~reset.all(axis=0))
            weights = np.broadcast_to(weight, reset.shape)[:, busy]
            total = self._run[busy] + np.cumsum(weights, axis=0, dtype=float)
            run[:, busy] = total - np.maximum.accumulate(np.where(reset[:, busy], total, 0.0))
        if len(run):
            self._run = run[-1].copy()
        return run


def _recur(block: Floats, decay: float, gain: float, level: Floats) -> Floats:
    """y[t] = decay * y[t-1] + gain * x[t], as matrix products over groups of rows."""
    rows, columns = block.shape
    kernel, fade = _kernel(decay, gain)
    if rows <= _GROUP:
        return kernel[:rows, :rows] @ block + fade[:rows] * level
    whole = rows - rows % _GROUP
    out = np.empty((rows, columns))
    groups = out[:whole].reshape(whole // _GROUP, _GROUP, columns)
    np.matmul(kernel, block[:whole].reshape(groups.shape), out=groups)
    ends = _recur(groups[:, -1], decay**_GROUP, 1.0, level)
    groups += fade * np.vstack([level, ends[:-1]])[:, None]
    if whole < rows:
        out[whole:] = _recur(block[whole:], decay, gain, ends[-1])
    return out


@lru_cache(maxsize=256)
def _kernel(decay: float, gain: float) -> tuple[Floats, Floats]:
    lag = np.arange(_GROUP)[:, None] - np.arange(_GROUP)
    return np.tril(gain * decay ** np.abs(lag)), decay ** np.arange(1, _GROUP + 1)[:, None]
