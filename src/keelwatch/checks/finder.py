"""Finding a vehicle's frame in mid-mission, where no parameters or vehicle file give it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from keelwatch.logs.vehicle.profiles import ARDUROVER, ARDUSUB
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.description import NAMES, Vehicle
from keelwatch.vehicle.inference import infer

_REMEMBERED = 300.0
"""Seconds of armed running from which the frame is sought."""
_OFTEN, _SELDOM = 5.0, 30.0
"""Seconds of armed running between tries: at first, and once that memory is full."""


@dataclass(frozen=True, eq=False)
class _Rows:
    values: Floats
    columns: Mapping[str, int]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, quantity: str) -> Floats:
        return self.values[:, self.columns[quantity]] if quantity in self.columns else np.full(len(self), np.nan)


class FrameFinder:
    """Tries at fixed counts of armed rows, so that any cutting of a mission finds the frame at the same row."""

    def __init__(self) -> None:
        self.found: Vehicle | None = None
        self.earlier: Frames | None = None
        """The armed rows from which it was found."""
        self._blocks: list[Floats] = []
        self._count, self._next = 0, 0

    def seeks(self, vehicle: Vehicle, platform: str) -> bool:
        """Whether this log's frame is still to be found from its outputs."""
        return not (self.found or vehicle.frame) and (platform in (ARDUSUB, ARDUROVER) or vehicle.origin == NAMES)

    def push(self, frames: Frames, armed: Bools, columns: Mapping[str, int], step: float, *, dives: bool) -> int:
        """How many of these rows came before the frame was known."""
        rows, most, taken = np.flatnonzero(armed), round(_REMEMBERED / step), 0
        block = np.column_stack([frames.time[rows], frames.values[rows]])
        for stop in self._tries(len(rows), step, most):
            self._blocks.append(block[taken:stop])
            taken, kept = stop, _joined(self._blocks)[-most:]
            self._blocks = [kept]
            if vehicle := infer(_Rows(kept[:, 1:], columns), step, dives=dives):
                self.found, self._blocks = vehicle, []
                self.earlier = Frames(kept[:, 0], kept[:, 1:], {}, np.zeros(len(kept), dtype=bool))
                return int(rows[stop - 1]) + 1
        if taken < len(block):
            self._blocks.append(block[taken:])
        return len(frames)

    def _tries(self, rows: int, step: float, most: int) -> Iterator[int]:
        before, self._count = self._count, self._count + rows
        while (due := self._next + max(1, round((_OFTEN if self._next < most else _SELDOM) / step))) <= self._count:
            self._next = due
            yield due - before

    def completed(self, vehicle: Vehicle) -> Vehicle:
        """The vehicle, with the frame that was found if it has none."""
        if vehicle.frame or not self.found:
            return vehicle
        if self.found.channels != vehicle.channels:
            self.found = replace(self.found, channels=vehicle.channels)
        return self.found


def _joined(blocks: list[Floats]) -> Floats:
    """Earlier blocks lack the quantities that were first heard later."""
    width = blocks[-1].shape[1]
    padded = [
        each if each.shape[1] == width else np.pad(each, ((0, 0), (0, width - each.shape[1])), constant_values=np.nan)
        for each in blocks
    ]
    return np.concatenate(padded)
