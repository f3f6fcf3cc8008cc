"""Wild samples in healthy logs, such as a command of 65535, which would stretch every range and scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.vehicle.roles import JUDGED, Role

_TAIL = 0.002
_FENCE = 10.0
"""A value is wild if it lies this many spans beyond the span that holds all but `_TAIL` of the rows at each end."""
_SAMPLED_ROWS = 5000


def without_wild_values(missions: Sequence[Frames], layout: Layout) -> tuple[list[Frames], dict[str, int]]:
    """The missions with such values missing, and how many were taken out of each channel."""
    every = 1 + sum(map(len, missions)) // _SAMPLED_ROWS
    ordered = np.sort(np.vstack([mission.values[::every] for mission in missions]), axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    tail, columns = np.ceil(_TAIL * last).astype(np.intp), np.arange(len(last))
    low, high = ordered[tail, columns], ordered[last - tail, columns]
    # A channel that is nearly always at one value has no span by which to call its other values wild.
    checked = (high > low) & np.array([column.role in (*JUDGED, Role.COMMAND) for column in layout.columns])
    reach = np.where(checked, _FENCE * (high - low), np.inf)
    cleaned, counts = [], np.zeros(len(columns), dtype=np.intp)
    for mission in missions:
        wild = (mission.values < low - reach) | (mission.values > high + reach)
        if wild.any():
            counts += wild.sum(axis=0)
            waves = {column: np.where(wild[:, [column]], np.nan, wave) for column, wave in mission.waves.items()}
            mission = replace(mission, values=np.where(wild, np.nan, mission.values), waves=waves)
        cleaned.append(mission)
    return cleaned, {layout.names[column]: int(counts[column]) for column in np.flatnonzero(counts)}
