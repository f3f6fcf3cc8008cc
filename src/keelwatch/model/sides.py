"""Which of a boat's two thrusters has lost its effect, by the model's matched filter.

A hull's speed shows lost thrust better than the balance of moments does, and only a model knows what speed to expect.
An ROV is left to the balance: its mixer moves the commands together, so a regression cannot tell their effects apart.
"""

from dataclasses import replace

import numpy as np

from keelwatch.alarms.readings import Readings
from keelwatch.checks.thrusters.axes import axes_of
from keelwatch.checks.thrusters.balance import Z90
from keelwatch.checks.thrusters.faults import DEAD, LEAST_LOSS, SURE, Fault
from keelwatch.checks.thrusters.reports import Reports
from keelwatch.expectation.free_run import WEAKENING
from keelwatch.expectation.targets import Targets
from keelwatch.methods.residual.detector import ResidualDetector
from keelwatch.methods.residual.effects import Effects, Match, MatchedFilter
from keelwatch.support.types import Bools, Floats
from keelwatch.support.words import rounded
from keelwatch.vehicle.description import thrust
from keelwatch.vehicle.names import drive_quantity
from keelwatch.vehicle.roles import Role
from keelwatch.vehicle.translation import Translation

_THRUST_PER_EFFORT = float(1 - thrust(np.array(1 - WEAKENING))) / WEAKENING
"""The filter measures in multiples of one weakening of the effort, which takes this much more from the thrust."""
_ENOUGH = 0.7
"""The share of the filter's limit from which a side is named. That limit must clear a head wind, which slows the boat
as two weak thrusters would, and such a loss is ruled out here. Healthy runs of a real boat reached 0.56."""
_BEGUN = 0.25
"""The share of its limit that the evidence last lay below when the loss began."""
_COMPARED = 0.1
"""The least work of its partner, as a share of a thruster's own. With less, one weak thruster and two look alike."""
_MISFIT = 0.25
"""The relative error of a loss that comes of scaling one weakening's effect, when a hull's answer is not linear."""


class Sides:
    """Follows one mission. It does nothing unless the vehicle is a skid-steered boat with a gyro."""

    def __init__(self, detector: ResidualDetector) -> None:
        self._detector = detector
        self._pair: _Pair | None = None

    def push(self, readings: Readings, translation: Translation, reports: Reports) -> None:
        """Report each change in the finding."""
        (scores, threshold), (sensors, limit), *_ = readings.parts
        if scores.effects is None:
            return
        self._pair = self._pair or _pair_of(self._detector, translation, threshold)
        if self._pair:
            trusted = readings.judged & ~(sensors.score > limit)
            self._pair.push(readings.frames.time, scores.effects, trusted, reports)


def _pair_of(detector: ResidualDetector, translation: Translation, threshold: float) -> _Pair | None:
    """None unless the model judges the rate of turn, and knows each of two commands as an actuator of its own."""
    vehicle, design = translation.vehicle, detector.design
    if vehicle.dives or vehicle.rudder or len(vehicle.thrusters) != 2 or not axes_of(vehicle):
        return None
    names = design.layout.names
    commands = [names[column] for column in design.layout.having(Role.COMMAND)]
    judged = [design.layout.columns[column] for column in Targets(design.layout, design.settings).judged]
    left, right, gyro = map(translation.channels.get, (*(each.command for each in vehicle.thrusters), "yaw_rate"))
    motion = [target for target, column in enumerate(judged) if column.name == gyro]
    if not (left in commands and right in commands and motion):
        return None
    drives = design.commands.actuators[:, [commands.index(left), commands.index(right)]]
    if (drives.sum(axis=0) != 1).any() or drives.all(axis=1).any():
        return None
    motion += [n for n, each in enumerate(judged) if each.name != gyro and not drive_quantity(each.name, each.unit)]
    return _Pair(detector, drives.argmax(axis=0).tolist(), motion, threshold)


class _Pair:
    """Weighs three explanations: that the first thruster is weak, that the second is, and that both are alike."""

    def __init__(self, detector: ResidualDetector, actuators: list[int], motion: list[int], threshold: float) -> None:
        """`motion` holds the targets that are not the drive's own readings, the gyro first."""
        self._actuators, self._limit = actuators, detector.limits.effect * threshold
        self._usual = detector.usual_energy[actuators]
        self._gyro = motion[0]
        self._all = _Witness(detector, list(range(len(detector.scales.slow_precision))))
        # The motion alone sizes the loss, since a damaged thruster may draw more current, less, or the same.
        self._motion = _Witness(detector, motion)
        self._apart = [_Witness(detector, targets) for targets in (motion[:1], motion[1:]) if targets]
        self._quiet = np.zeros(2)
        self._fault: Fault | None = None

    def push(self, time: Floats, effects: Effects, trusted: Bools, reports: Reports) -> None:
        """Take the next rows. Only in those that are `trusted` may a finding begin, change or end."""
        residuals = np.where(np.isnan(effects.residuals[:, [self._gyro]]), np.nan, effects.residuals)
        each = Effects(residuals, effects.deviation, effects.signatures[:, self._actuators])
        with_both = np.hstack([each.signatures, each.signatures.sum(axis=1, keepdims=True)])
        match, motion = self._all.push(each), self._motion.push(replace(each, signatures=with_both))
        evidence, energy = match.evidence(self._usual) / self._limit, motion.energy[:, :2]
        loss = np.minimum(_THRUST_PER_EFFORT * motion.loss[:, :2], 1)
        # The limit stands for as many deviations as an alarm of the balance does.
        noise = _THRUST_PER_EFFORT * WEAKENING * self._limit / SURE / np.sqrt(energy + 1e-12)
        error = np.hypot(noise, _MISFIT * loss)

        # A smaller loss is left to the balance, since a model of a few missions can misjudge a turn by as much.
        named = (evidence > _ENOUGH) & (loss > LEAST_LOSS) & trusted[:, None]
        # Fouling, a payload or a slow speed log look more like two weak thrusters than like one.
        named &= motion.evidence(np.zeros(3)).argmax(axis=1)[:, None] == np.arange(2)
        named &= energy[:, ::-1] > _COMPARED * energy
        # No one sensor may pass for a thruster: the gyro and the rest must each find the loss likelier than none.
        for witness in self._apart:
            named &= witness.push(each).loss > match.loss / 2
        quiet = np.maximum.accumulate(np.where(evidence < _BEGUN, time[:, None], self._quiet))
        self._quiet = quiet[-1]

        most = loss + Z90 * error
        for row in range(len(time)) if self._fault or named.any() else ():
            old, place = self._fault, int(named[row].argmax())
            score = rounded(evidence[row, place] / _ENOUGH) if named[row, place] else 0.0
            if score > (old.score if old else 1):
                since = old.since if old and old.suspects == (place,) else float(quiet[row, place])
                self._fault = _fault(place, rounded(loss[row, place]), rounded(error[row, place]), since, score)
            elif old and trusted[row] and most[row, old.suspects[0]] < (1 - old.share) / 2:
                self._fault = None
            if self._fault is not old:
                reports.add(float(time[row]), self._fault)


class _Witness:
    """The matched filter on some of the targets, as if the others were not logged."""

    def __init__(self, detector: ResidualDetector, targets: list[int]) -> None:
        covariance = np.linalg.pinv(detector.scales.slow_precision)[np.ix_(targets, targets)]
        self._targets, self._filter = targets, MatchedFilter(detector.settings, np.linalg.pinv(covariance))

    def push(self, effects: Effects) -> Match:
        parts = effects.residuals, effects.deviation, effects.signatures
        return self._filter.push(*(part[..., self._targets] for part in parts))


def _fault(place: int, loss: float, error: float, since: float, score: float) -> Fault:
    """A thruster is called dead only if its interval rules out half."""
    fault = Fault((place,), 1 - loss, error, since, True, score)
    return replace(fault, share=max(fault.share, DEAD)) if fault.interval[1] > 0.5 else fault
