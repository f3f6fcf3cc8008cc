"""A depth that disagrees with the other sensors."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import Delay, Peak, Timer, Total
from keelwatch.checks.motion import AUTOPILOTS, SUBMERGED, WATER_WEIGHT, descent
from keelwatch.checks.periodic import SLOWEST_STEP, PeriodicCheck, shown
from keelwatch.checks.signals import Signals
from keelwatch.support.types import Floats, State
from keelwatch.support.words import clock

_WINDOW = 30.0
_LIMIT = 1.0
"""Metres in the window. A velocity log's bias of 1 cm/s gives 0.3 m, and a swell overhead about as much."""
_SCALE = 0.2
"""The share of the vertical travel by which two sensors may differ, through their scales and their lags."""
_SECONDS = 3.0
_WITNESSES = ("the water pressure", "the rate of descent")


class DepthCheck(PeriodicCheck):
    """Compares the change of depth with that of the water pressure, and with the integral of the rate of descent."""

    name = "depth"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._sums, self._delay, self._agreed, self._timer = Total(), Delay(_WINDOW), Peak(), Timer(_SECONDS)
        self._dives = self._judged = self._estimated = False

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """Only whole windows under water are judged, since firmware clamps the depth at the surface."""
        self._dives |= "depth" in signals
        if not self._dives or signals.step > SLOWEST_STEP:
            return
        depth, rate = signals["depth"], descent(signals)
        ashore = ~(signals.running & (depth > SUBMERGED))
        steps = np.column_stack([rate * signals.step, np.abs(rate) * signals.step, np.isnan(rate), ashore])
        now = np.column_stack([self._sums(steps), depth, signals["water_pressure"] / WATER_WEIGHT])
        sunk, travel, gaps, surfaced, deeper, pressed = (now - self._delay(now, signals.step)).T
        others = np.column_stack([pressed, np.where(gaps == 0, sunk, np.nan)])
        limit = np.where(surfaced == 0, _LIMIT + _SCALE * np.maximum(travel, np.abs(deeper)), np.nan)
        ratios = np.abs(others - deeper[:, None]) / limit[:, None]
        ratio = np.fmax.reduce(ratios, axis=1)
        self._estimated = signals.log.platform in AUTOPILOTS
        if not self._estimated:
            # A table's signs and units are trusted once the sensors have agreed through a change of depth.
            agreed = self._agreed(1.0 * ((np.abs(deeper) > _LIMIT) & (ratio < 0.5)))
            ratio = np.where(agreed > 0, ratio, np.nan)
        self._judged = self._judged or not np.isnan(ratio).all()
        cause = partial(_cause, signals, deeper, others, ratios)
        yield from shown("sensors", self._timer(ratio > 1, signals.step), ratio, cause)

    def scope(self) -> Scope:
        """An autopilot's rate of descent follows its one depth sensor, so a slow drift of that does not show."""
        if self._judged:
            return Scope(("the depth",), ("a slow drift of the depth (no second sensor)",) if self._estimated else ())
        return Scope(unchecked=("the depth (it could not be compared with another sensor)",) if self._dives else ())


def _cause(signals: Signals, deeper: Floats, others: Floats, ratios: Floats, row: int, start: float) -> Cause:
    witness, began = int(np.nanargmax(ratios[row])), max(start - _SECONDS, 0)
    text = (
        f"the depth changed by {deeper[row]:+.1f} m in {_WINDOW:g} s, "
        f"where {_WITNESSES[witness]} gives {others[row, witness]:+.1f} m"
    )
    return Cause(
        kind="depth error",
        part="depth sensor",
        summary=f"The depth has disagreed with the other sensors since {clock(began)}: {text}.",
        brief="Depth reading is not to be trusted",
        action="Leave depth hold and surface by hand, then check the depth sensor.",
        advice="return",
        evidence=(signals.evidence("depth", "relation", row, score=ratios[row, witness], onset=began, text=text),),
        explains=True,
    )
