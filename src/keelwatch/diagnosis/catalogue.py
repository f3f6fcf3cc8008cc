"""Which series a vehicle's channels give. A series has one value in each row."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from keelwatch.signals.layout import Layout
from keelwatch.signals.spectra import band_starts
from keelwatch.support.types import Floats, Ints
from keelwatch.vehicle.roles import Role

LEVEL = 0
"""A channel's value, or an angle's rate of turn."""
RESIDUAL = 1
"""What the commands leave unexplained of a level."""
CROSS_RESIDUAL = 2
"""What the other channels' residuals leave unexplained of a residual."""
VIBRATION = 3
"""The logarithm of a fast channel's RMS amplitude."""
BAND = 4
"""The same in one band of frequencies."""
PHASE = 5
"""How two fast channels move together. A pair has two series: its correlation, and how far one leads the other."""

BANDS_PER_OCTAVE = 3
_FEWEST_PHASE_SAMPLES = 32
_MOST_PHASE_CHANNELS = 12
"""Pairs grow with the square of the channels."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    """What each series is. The first are the levels of the layout's columns, in order."""

    kind: Ints
    column: Ints
    partner: Ints
    """The second column of a phase, and otherwise the first again."""
    band: Floats
    """Shape (series, 2): a band's edges in Hz; NaN for the other kinds."""
    amplitudes: Ints
    """The measured amplitudes of the fast channels."""
    predicted: Ints
    """The series that are predicted from the commands."""
    crossed: int
    """How many of those, from the first, also have a cross-residual."""
    pairs: list[tuple[int, int]]
    """The columns of each pair that has a phase."""


@lru_cache(maxsize=8)
def catalogue(layout: Layout) -> Catalogue:
    """The series in their order: levels, amplitudes, phases, residuals and cross-residuals."""
    columns = layout.columns
    entries: list[tuple[Any, ...]] = [(LEVEL, i, i, np.nan, np.nan) for i in range(len(columns))]
    fast = [i for i, column in enumerate(columns) if column.wave]
    for i in fast:
        entries.append((VIBRATION, i, i, np.nan, np.nan))
        edges = np.append(band_starts(columns[i].wave, BANDS_PER_OCTAVE), columns[i].wave // 2) / layout.step
        entries += [(BAND, i, i, *edges[k : k + 2]) for k in range(len(edges) - 1)]
    responses = layout.having(Role.RESPONSE, Role.ANGLE).tolist()
    amplitudes = np.arange(len(columns), len(entries))
    predicted = np.array([*responses, *amplitudes], dtype=np.intp)

    resolved = [i for i in fast if columns[i].wave >= _FEWEST_PHASE_SAMPLES][:_MOST_PHASE_CHANNELS]
    pairs = [(i, j) for i, j in combinations(resolved, 2) if columns[i].wave == columns[j].wave]
    entries += [(PHASE, i, j, np.nan, np.nan) for i, j in pairs for _ in ("correlation", "lead")]

    if layout.having(Role.COMMAND).size:
        # The residual of an amplitude keeps the amplitude's kind, since it is described in the same way.
        entries += [(RESIDUAL if entries[s][0] == LEVEL else entries[s][0], *entries[s][1:]) for s in predicted]
    crossed = len(responses) if len(responses) > 1 else 0
    entries += [(CROSS_RESIDUAL, *entries[s][1:]) for s in responses[:crossed]]

    table = np.array(entries)
    kind, column, partner = table[:, :3].T.astype(np.intp)
    return Catalogue(kind, column, partner, table[:, 3:], amplitudes, predicted, crossed, pairs)
