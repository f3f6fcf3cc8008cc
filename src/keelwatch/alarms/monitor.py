"""Running every check on one mission, and making events of their symptoms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from keelwatch.alarms.events import ACTIONS, Event
from keelwatch.alarms.latch import Latch
from keelwatch.checks import CHECKS
from keelwatch.checks.actuators import ActuatorCheck
from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters import ThrusterCheck
from keelwatch.methods.finding import Finding
from keelwatch.support.types import Bools, Floats, Ints, State
from keelwatch.support.words import rounded


@dataclass(frozen=True, eq=False)
class Checked:
    """What the checks made of some rows."""

    score: Floats
    """The highest of any check; NaN where the vehicle is idle and nothing alarms."""
    alarm: Bools
    events: list[Event]
    """Those that these rows touched or closed. They are numbered from 1, but not in order of time."""


class Monitor:
    """The checks that need no history, for one mission."""

    def __init__(self, baselines: State, advice: Mapping[str, str]) -> None:
        self._checks = [check(baselines.get(check.name)) for check in CHECKS]
        self.thrusters = next(check for check in self._checks if isinstance(check, ThrusterCheck))
        self._actuators = next(check for check in self._checks if isinstance(check, ActuatorCheck))
        self._advice = advice
        self._latches: dict[str, Latch] = {}
        self._open: dict[str, Event] = {}
        self._count = 0

    @property
    def drive(self) -> ThrusterCheck | ActuatorCheck:
        """The check of what drives the vehicle, on which a verdict with no model rests. A glider has no thrusters."""
        return self._actuators if self._actuators.glides else self.thrusters

    def push(self, signals: Signals) -> Checked:
        """Judge the next rows."""
        symptoms = self._symptoms(signals)
        score, alarm, events = np.zeros(len(signals)), np.zeros(len(signals), dtype=bool), []
        for key in sorted(symptoms.keys() | self._open.keys()):
            symptom = symptoms.get(key)
            own = symptom.score if symptom else np.zeros(len(signals))
            raised, runs = self._latches.setdefault(key, Latch(signals.step)).push(signals.time, own)
            score, alarm = np.fmax(score, own), alarm | raised
            for run in runs:
                if symptom and run.rows.size:
                    self._open[key] = self._grown(self._open.get(key), symptom, signals.time, run.rows)
                events.append(replace(self._open.pop(key), state="closed") if run.closes else self._open[key])
        return Checked(np.where(signals.armed | alarm, score, np.nan), alarm, events)

    def close(self) -> list[Event]:
        """Close every open event."""
        events, self._open = [replace(event, state="closed") for event in self._open.values()], {}
        return events

    def scope(self) -> Scope:
        """What the checks could and could not rule out."""
        scopes = [check.scope() for check in self._checks if check is self.drive or check is not self.thrusters]
        checked = tuple(phrase for scope in scopes for phrase in scope.checked)
        return Scope(checked, tuple(phrase for scope in scopes for phrase in scope.unchecked))

    def _symptoms(self, signals: Signals) -> dict[str, Symptom]:
        found: dict[str, Symptom] = {}
        for check in self._checks:
            void = found.get(check.voided_by) if check.voided_by else None
            for symptom in check.push(signals):
                score = np.where(void.score > 1, 0.0, symptom.score) if void else symptom.score
                found[f"{check.name} {symptom.key}"] = replace(symptom, score=score)
        return found

    def _grown(self, event: Event | None, symptom: Symptom, time: Floats, rows: Ints) -> Event:
        if event is None:
            self._count += 1
            event = Event(self._count, "open", float(time[rows[0]]), 0.0, 0.0, (), ())
        event = replace(event, end=float(time[rows[-1]]))
        if not (judged := rows[~np.isnan(symptom.score[rows])]).size:
            return event
        peak = max(event.peak, rounded(symptom.score[judged].max()))
        return self._explained(replace(event, peak=peak), symptom.cause(int(judged[-1]), event.start))

    def _explained(self, event: Event, cause: Cause) -> Event:
        if (advice := self._advice.get(cause.kind, cause.advice)) != cause.advice:
            cause = replace(cause, advice=advice, action=ACTIONS[advice])
        return replace(
            event,
            **vars(cause),
            channels=tuple(item.channel for item in cause.evidence),
            diagnosis=Finding(cause.kind, cause.summary),
        )
