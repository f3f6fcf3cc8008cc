"""An actuator that reports its position, and stands still although it is asked to be elsewhere."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from keelwatch.checks.base import LEAST_COVERAGE, Cause, Check, Scope, Symptom
from keelwatch.checks.signals import Signals
from keelwatch.support.types import State
from keelwatch.support.words import clock, quantity, series
from keelwatch.vehicle.identity import glides

_PARTS = {
    "ballast": "buoyancy engine",
    "pitch_mass": "pitch actuator",
    "roll_mass": "roll actuator",
    "rudder": "rudder",
}
_TOLERANCES = {"ballast": 50.0, "roll_mass": 5.0, "rudder": 5.0}
"""In the quantity's unit. Controllers leave an error within their dead band, and these are wider than most."""
_PITCH_TOLERANCES = {"%": 5.0, "in": 0.3}
"""By the log's own unit: a SeaExplorer gives a share of the travel, and a Slocum inches."""
_PATIENCE = 120.0
"""Seconds. The slowest of them, a deep glider's pump, moves further than its tolerance in that time."""
_LONGEST_STEP = _PATIENCE / 4
"""The most seconds that one sample counts for, so that a gap in the log is no evidence."""
_DRIVE = "ballast", "pitch_mass"
"""Every glider flies by these two, so they stand where another vehicle has its thrusters."""
_THRUSTER = "c_thruster_on"
"""A hybrid Slocum has a thruster too, and this is its command."""


@dataclass
class _Follower:
    """One actuator's state."""

    tolerance: float
    unit: str
    rest: float = math.nan
    """Where it stopped last."""
    lowest: float = math.inf
    highest: float = -math.inf
    time: float = math.inf
    waited: float = 0.0
    """Seconds for which it has been asked to leave that place."""

    @property
    def has_moved(self) -> bool:
        """Whether it has travelled further than its tolerance."""
        return self.highest - self.lowest > self.tolerance

    def push(self, time: float, demand: float, position: float) -> float:
        """The score after one more sample."""
        self.lowest, self.highest = min(self.lowest, position), max(self.highest, position)
        margin = self.tolerance / 4
        # A demand may lie beyond an end stop, which is taken to be the furthest that the actuator has travelled.
        end = self.highest if demand > position else self.lowest
        at_end_stop = self.has_moved and abs(position - end) <= margin
        if not abs(position - self.rest) <= margin:
            self.rest, self.waited = position, 0.0
        elif abs(demand - position) > self.tolerance and not at_end_stop:
            self.waited += min(time - self.time, _LONGEST_STEP)
        self.time = time
        return self.waited / _PATIENCE


class ActuatorCheck(Check):
    """Compares each `x` with its `x_demand`, in the rows that have a new sample of both."""

    name = "actuators"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._followers: dict[str, _Follower] = {}
        self.glides = False
        """Whether the vehicle is a glider. Without a model, it is healthy only if this check could judge it."""
        self._armed_rows = self._seen_rows = 0
        self._sees_now = self._used_thruster = False

    def push(self, signals: Signals) -> list[Symptom]:
        """One symptom for each actuator that is logged with its demand."""
        self.glides = glides(signals.log, signals.columns) and not signals.vehicle.thrusters
        if self.glides:
            self._count(signals)
        symptoms = []
        for name in _PARTS:
            if name not in signals or f"{name}_demand" not in signals:
                continue
            demand, position = signals[f"{name}_demand"], signals[name]
            both = signals.fresh(name) & signals.fresh(f"{name}_demand") & signals.armed
            rows = np.flatnonzero(both & np.isfinite(demand + position))
            score = np.full(len(signals), np.nan)
            if len(rows) and (follower := self._follower(signals, name)):
                samples = (column[rows].tolist() for column in (signals.time, demand, position))
                score[rows] = list(map(follower.push, *samples, strict=False))
            if name in self._followers:
                symptoms.append(Symptom(name, score, partial(_cause, signals, name, self._followers[name].unit)))
        return symptoms

    @property
    def coverage(self) -> float:
        """The share of a glider's running time in which its drive was logged with its demands."""
        return self._seen_rows / self._armed_rows if self._armed_rows else 0.0

    def doubt(self) -> str | None:
        """Why a glider's drive cannot be called sound; None if it can."""
        if absent := self._parts(name for name in _DRIVE if name not in self._followers):
            return (
                f"The glider's {absent} could not be checked, since the log lacks a demand or a position. "
                "A model that is fitted on healthy dives can judge its flight without them."
            )
        if self.coverage < LEAST_COVERAGE:
            return "The demands or the positions of the glider's actuators are missing for too much of the log."
        if idle := self._parts(name for name in _DRIVE if not self._followers[name].has_moved):
            return f"The glider's {idle} moved too little to be checked."
        return "The glider ran its thruster, which cannot be checked without a model." if self._used_thruster else None

    def doubt_now(self) -> str | None:
        """The same for the latest row of a mission that is still going on."""
        silent = "The demands or the positions of the glider's actuators are not arriving."
        return self.doubt() or (None if self._sees_now else silent)

    def scope(self) -> Scope:
        """Few vehicles but gliders report their actuators' positions, so elsewhere an absence is not worth a word."""
        moved = [name for name in _PARTS if name in self._followers and self._followers[name].has_moved]
        unchecked = [
            f"the {part} ({'too little use' if name in self._followers else 'no demand or no position is logged'})"
            for name, part in _PARTS.items()
            if name not in moved and (name in self._followers or (self.glides and name in _DRIVE))
        ]
        return Scope(tuple(f"the {_PARTS[name]}" for name in moved), tuple(unchecked))

    def _count(self, signals: Signals) -> None:
        needed = signals.table([*_DRIVE, *(f"{name}_demand" for name in _DRIVE)])
        seen = signals.armed & np.isfinite(needed).all(axis=1)
        self._armed_rows += int(np.count_nonzero(signals.armed))
        self._seen_rows += int(np.count_nonzero(seen))
        self._sees_now = bool(seen[-1])
        if thruster := signals.log.channels.get(_THRUSTER):
            self._used_thruster |= bool((thruster.values > 0).any())

    @staticmethod
    def _parts(names: Iterable[str]) -> str:
        return series(_PARTS[name] for name in names)

    def _follower(self, signals: Signals, name: str) -> _Follower | None:
        if name not in self._followers:
            channel = signals.log.channels.get(signals.channels[name])
            unit = channel.unit if channel and name not in _TOLERANCES else ""
            if tolerance := _TOLERANCES.get(name) or _PITCH_TOLERANCES.get(unit):
                self._followers[name] = _Follower(tolerance, unit)
        return self._followers.get(name)


def _cause(signals: Signals, name: str, unit: str, row: int, start: float) -> Cause:
    part, demand = _PARTS[name], float(signals[f"{name}_demand"][row])
    text = f"{signals.channels[name]} did not follow {signals.channels[f'{name}_demand']}"
    evidence = signals.evidence(name, "stuck", row, score=4.0, onset=start, text=text, expected=demand)
    evidence = replace(evidence, unit=evidence.unit or unit)
    return Cause(
        kind="stuck actuator",
        part=part,
        summary=f"By {clock(start)}, the {part} had stood still for {_PATIENCE / 60:g} min against its orders: {text}, "
        f"and stayed at {quantity(evidence.measured, evidence.unit)}.",
        brief=f"{part.capitalize()} stuck at {clock(start)}",
        action=f"Bring the vehicle back, and check the {part} and its position sensor.",
        advice="return",
        evidence=(evidence,),
        explains=True,
    )
