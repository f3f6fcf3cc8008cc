"""The check that follows every thruster."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keelwatch.checks.base import LEAST_COVERAGE, Cause, Check, Scope, Symptom
from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters import states, words
from keelwatch.checks.thrusters.balance import learn_trim
from keelwatch.checks.thrusters.health import ThrusterHealth, ThrusterHistory
from keelwatch.checks.thrusters.mission import Alarm, Mission
from keelwatch.checks.thrusters.reports import Reports
from keelwatch.checks.thrusters.sight import Sight
from keelwatch.checks.thrusters.steering import learn_gain
from keelwatch.logs.vehicle.profiles import ARDUROVER, ARDUSUB
from keelwatch.support.types import State
from keelwatch.vehicle.description import Vehicle, commonest

_NO_FRAME = (
    "The thrusters could not be checked, since the vehicle's frame is not known. "
    "If the log has their commands, describe it in a vehicle file (--vehicle), "
    "which `keelwatch inspect LOG --draft FILE` begins. If not, fit a model on healthy logs."
)
_FRAME_NOT_FOUND = (
    "The thrusters could not be checked, since there are no parameters and the manoeuvres do not show the frame. "
    "Use the autopilot's own log (.BIN), a model fitted on such logs, or a vehicle file (--vehicle)."
)
_NO_DATA = "The thrusters could not be checked, since no commands and rates of turn were recognised while armed."
_Timeline = tuple[list[int], list[Alarm | None]]


class ThrusterCheck(Check):
    """Without a model, a mission is healthy only if this check could judge it."""

    name = "thrusters"
    keeps_history = False
    """Set by `check`. A stream leaves it off, to keep its memory bounded."""

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self.vehicle: Vehicle | None = None
        """As the latest rows knew it."""
        self.reports = Reports()
        """Where a model leaves what it finds, before the same rows are pushed here."""
        self._mission: Mission | None = None
        self._standing: dict[str, Alarm] = {}
        self._health: tuple[ThrusterHealth, ...] | None = None
        self.sight = Sight()
        self._has_outputs = False

    @classmethod
    def learn(cls, missions: Sequence[Signals]) -> State:
        """The vehicle's own trim, and how it answers its helm."""
        if not (vehicle := commonest([mission.vehicle for mission in missions])):
            return {}
        alike = [each for each in missions if np.array_equal(each.vehicle.factors, vehicle.factors)]
        return {"steering": learn_gain(alike)} if vehicle.rudder else learn_trim(alike, vehicle)

    def push(self, signals: Signals) -> list[Symptom]:
        """Judge the next rows."""
        vehicle = signals.vehicle
        is_new = vehicle is not self.vehicle and bool(vehicle.thrusters)
        if is_new and not (self._mission and vehicle.actuators == self._mission.vehicle.actuators):
            self._start(signals)
        self.vehicle, self._has_outputs = vehicle, not vehicle.frame and signals.log.platform in (ARDUSUB, ARDUROVER)
        return self._judge(self._mission, signals) if self._mission else []

    def _start(self, signals: Signals) -> None:
        """Begin afresh when the frame becomes known or changes, with any rows from which it was found."""
        self._mission, self._standing = Mission(signals.vehicle, signals.step, self.baseline, self.reports), {}
        self._mission.history, self._health = [] if self.keeps_history else None, None
        self.sight = Sight()
        if earlier := signals.earlier:
            columns = {name: column for name, column in signals.columns.items() if column < earlier.values.shape[1]}
            self._judge(self._mission, replace(signals, frames=earlier, columns=columns))

    def _judge(self, mission: Mission, signals: Signals) -> list[Symptom]:
        self.sight.push(signals, mission.needs)
        timelines: dict[str, _Timeline] = {key: ([0], [alarm]) for key, alarm in self._standing.items()}
        for key, ends, alarms in mission.push(signals):
            self._health = None
            if key in timelines or any(alarms):
                rows, standing = timelines.setdefault(key, ([0], [None]))
                rows += ends.tolist()
                standing += alarms
        self._standing = {key: last for key, (_, alarms) in timelines.items() if (last := alarms[-1])}
        return [_symptom(key, rows, alarms, signals) for key, (rows, alarms) in timelines.items()]

    @property
    def coverage(self) -> float:
        """The share of the armed time that it judged."""
        judged = any(thruster.share is not None for thruster in self.health())
        return self.sight.share if judged else 0.0

    def scope(self) -> Scope:
        """Which thrusters could be judged."""
        if not (mission := self._mission):
            return Scope(unchecked=("thrusters (the vehicle's frame is not known)",))
        by_place = dict(enumerate(mission.vehicle.thrusters))
        unknown = [place for place, each in enumerate(self.health()) if each.state == "unknown"]
        reasons = {
            "too little use" if self.sight.seen else "no commands or rates of turn": {
                p for p in unknown if not mission.faint[p]
            },
            "no partner to compare with": {p for p in unknown if mission.faint[p]},
        }
        judged = [each for place, each in by_place.items() if place not in unknown]
        checked = [] if not judged else ["every thruster" if not unknown else words.numbered(judged, "and")]
        unchecked = [
            f"{words.numbered([by_place[place] for place in places], 'and')} ({why})"
            for why, places in reasons.items()
            if places
        ]
        if mission.steering:
            (checked if mission.steering.gain else unchecked).append(
                "the steering" if mission.steering.gain else "the steering (too few turns)"
            )
        return Scope(tuple(checked), tuple(unchecked))

    def doubt(self) -> str | None:
        """Why the thrusters cannot be called sound, with the remedy; None if they can."""
        if not self._mission:
            return self._no_frame()
        if not self.sight.armed:
            return "The thrusters could not be checked, since the vehicle was never armed."
        if not self.sight.seen:
            return _NO_DATA
        if self.sight.share < LEAST_COVERAGE:
            return self.sight.unjudged()
        return states.doubt(self._mission, self.health())

    def doubt_now(self) -> str | None:
        """The same for the latest row of a mission that is still going on."""
        if self._mission and not self.sight.now:
            return "The thrusters' commands or the rates of turn are not arriving."
        return states.doubt(self._mission, self.health()) if self._mission else self._no_frame()

    def _no_frame(self) -> str:
        return _FRAME_NOT_FOUND if self._has_outputs else _NO_FRAME

    def remarks(self) -> list[str]:
        """Sentences that go with any verdict."""
        return states.remarks(self._mission, self.health()) if self._mission else []

    def health(self) -> tuple[ThrusterHealth, ...]:
        """Each thruster's present state; none if the frame is not known."""
        if self._health is None:
            self._health = states.health(self._mission) if self._mission else ()
        return self._health

    def history(self) -> ThrusterHistory | None:
        """The shares so far, if they were kept."""
        if not (self._mission and self._mission.history):
            return None
        return ThrusterHistory(*map(np.concatenate, zip(*self._mission.history, strict=True)))


def _symptom(key: str, rows: list[int], alarms: list[Alarm | None], signals: Signals) -> Symptom:
    """Each alarm stands from its row until the next."""
    scores = [max(alarm.score, 1.001) if alarm else 0.0 for alarm in alarms]

    def cause(row: int, start: float) -> Cause:
        alarm = alarms[bisect_right(rows, row) - 1]
        assert alarm
        return alarm.cause(signals, row)

    return Symptom(key, np.repeat(scores, np.diff([*rows, len(signals)])), cause)
