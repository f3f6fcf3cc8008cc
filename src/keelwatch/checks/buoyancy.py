"""A growing effort to hold depth: the vehicle has become heavier."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import Delay, Latest, LowPass, Timer, Total
from keelwatch.checks.motion import SUBMERGED, or_zero
from keelwatch.checks.periodic import PeriodicCheck, shown
from keelwatch.checks.signals import Signals
from keelwatch.support.types import Floats, State
from keelwatch.support.words import clock
from keelwatch.vehicle.description import thrust

_LIMIT = 0.15
"""Of one thruster's full thrust. On a T200 that is 6 N, or 0.6 litres of water; a tether's pull wanders by less."""
_LIFT = 0.25
"""The share of the horizontal thrust that may turn into lift. A real BlueROV2 in a tank showed more than a tenth."""
_COMPRESSION = 0.002
"""Of one thruster's full thrust for each metre of depth, as foam shrinks and more tether hangs from the vehicle."""
_IMBALANCE = 0.6
"""A failing thruster adds as much to the roll or pitch demand as to the vertical one. Water adds little."""
_MOST_EFFORT = 0.9
"""An autopilot that asks for more may be getting nothing, from thrusters that have all stopped."""
_HOVER = 0.08
"""Metres a second, at which drag is a tenth of the limit."""
_SMOOTHING, _SECONDS = 2.0, 6.0
_FIRST_HOVER = (3.0, 15.0)
"""The fewest and the most seconds of hovering that give the vehicle's trim."""
_LEVEL = np.cos(np.radians(25))


class BuoyancyCheck(PeriodicCheck):
    """Thrust that holds the vehicle still equals its net buoyancy. That of the first hover is the reference."""

    name = "buoyancy"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._before, self._smooth, self._slower = Delay(), LowPass(_SMOOTHING), LowPass(_SMOOTHING)
        self._hovered, self._trim, self._coasting = Total(), Total(), LowPass(_SMOOTHING)
        self._quoted = Latest(), Latest()
        self._timer, self._stuck = Timer(_SECONDS), Timer(3.0)
        self._dives = self._judged = False

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """Drag takes thrust too, so an ascent can only clear the vehicle, and a descent only show it heavy."""
        self._dives |= "depth" in signals
        if not (self._dives and signals.vehicle.dives):
            return
        depth, step = signals["depth"], signals.step
        sensed = np.column_stack([depth, signals["water_pressure"]])
        sank, pressed = (sensed - self._before(sensed, step)).T
        roll, pitch = or_zero(signals, "roll"), or_zero(signals, "pitch")
        upright = np.cos(roll) * np.cos(pitch)
        forward, right, down, rolling, pitching, _ = (thrust(signals.efforts) @ signals.vehicle.factors).T
        down = down * upright - forward * np.sin(pitch) + right * np.sin(roll)
        smooth = self._smooth(np.column_stack([down, rolling, pitching, np.hypot(forward, right), sank / step]), step)
        rate = smooth[:, 4]
        frozen = self._stuck(np.where(np.isnan(pressed), sank, pressed) == 0, step)
        usable = signals.running & (depth > SUBMERGED) & (upright > _LEVEL) & ~frozen & ~np.isnan(smooth).any(axis=1)
        usable &= np.abs(rate - self._slower(rate, step)) < _HOVER / 2  # it is not speeding up or slowing down
        hovers = usable & (np.abs(rate) < _HOVER)

        hovered = self._hovered(hovers) * step
        first = hovers & (hovered <= _FIRST_HOVER[1])
        sums = self._trim(np.where(first[:, None], np.column_stack([smooth[:, :4], depth, first]), 0.0))
        trim = sums[:, :5] / np.where(hovered >= _FIRST_HOVER[0], np.maximum(sums[:, 5], 1), np.nan)[:, None]
        heavier = trim[:, 0] - smooth[:, 0]
        limit = _LIMIT + _COMPRESSION * np.maximum(depth - trim[:, 4], 0)
        balanced = np.abs(smooth[:, 1:3] - trim[:, 1:3]).max(axis=1) < _IMBALANCE * heavier
        # The first hover may have been on the bottom, pressing down. So the vehicle must now be heavy in fact.
        light = (heavier < limit) | (smooth[:, 0] > -_LIMIT / 2)
        limit += _LIFT * np.fmax(smooth[:, 3], self._coasting(smooth[:, 3], step))
        heavy = usable & ~light & (rate > -_HOVER) & (heavier > limit) & balanced
        heavy &= signals.demands[:, 2] > -_MOST_EFFORT
        sound = usable & (rate < _HOVER) & (light | (hovers & ~balanced))
        self._judged = self._judged or bool((hovers & (hovered > _FIRST_HOVER[1])).any())
        confirmed = self._timer(heavy, step, paused=~(heavy | sound) & signals.running)
        share, ratio = self._quoted[0](smooth[:, 0], heavy), self._quoted[1](heavier / limit, heavy)
        shares = np.column_stack([share, trim[:, 0]]) / np.abs(signals.vehicle.factors[:, 2]).sum()
        yield from shown("heavy", confirmed, ratio, partial(_cause, signals, shares, ratio))

    def scope(self) -> Scope:
        """It needs the frame, the depth and some hovering."""
        if self._judged:
            return Scope(checked=("buoyancy",))
        return Scope(unchecked=("buoyancy (no steady hover under known thrust)",) if self._dives else ())


def _cause(signals: Signals, shares: Floats, ratio: Floats, row: int, start: float) -> Cause:
    began = max(start - _SECONDS, 0)
    first = f"{abs(shares[row, 1]):.0%} {'down' if shares[row, 1] > 0 else 'up'}"
    text = f"holding depth took {-shares[row, 0]:.0%} of full thrust up, against {first} at first"
    return Cause(
        kind="flooding",
        part="hull",
        summary=f"The vehicle has been heavier since {clock(began)}, as if it were flooding: {text}.",
        brief="Losing buoyancy: flooding?",
        action="Surface now, unless it has picked up a load. Look for water in each housing, and for lost foam.",
        advice="return",
        evidence=(signals.evidence("depth", "effect", row, score=ratio[row], onset=began, text=text),),
        explains=True,
    )
