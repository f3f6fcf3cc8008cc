"""Everything that is followed for one vehicle whose frame is known, tick by tick."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause
from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters import words
from keelwatch.checks.thrusters.balance import Balance, Losses
from keelwatch.checks.thrusters.escs import Escs, esc_numbers, esc_quantities
from keelwatch.checks.thrusters.faults import ASSUMED, LEAST_LOSS, LEAST_LOSS_OF_TRIM, Fault, Group, shares
from keelwatch.checks.thrusters.reports import Reports, combined
from keelwatch.checks.thrusters.steering import Steering
from keelwatch.checks.thrusters.stoppage import Stoppage
from keelwatch.checks.thrusters.ticks import Ticker, Ticks
from keelwatch.support.types import Bools, Floats, Ints, State
from keelwatch.vehicle.description import Vehicle


@dataclass(frozen=True)
class Alarm:
    """One fault, as it stood after a tick."""

    score: float
    cause: Callable[[Signals, int], Cause]


Alarms = tuple[str, Ints, Sequence[Alarm | None]]
"""A symptom's key, some rows, and the alarm that stands from each."""


def _firm[Found](cause: Callable[[Found, Signals, int], Cause], found: Sequence[Found | None]) -> list[Alarm | None]:
    return [None if each is None else Alarm(words.FIRM, partial(cause, each)) for each in found]


class Mission:
    """Runs the balance, the ESCs' comparison, and the tests for lost propulsion and steering."""

    def __init__(self, vehicle: Vehicle, step: float, baseline: State, reports: Reports) -> None:
        self.vehicle, size = vehicle, len(vehicle.thrusters)
        self._ticker, self._balance = Ticker(step), Balance(vehicle, step, baseline)
        self.knows_trim = self._balance.knows_trim
        self.groups = [
            Group(each, LEAST_LOSS_OF_TRIM if self.knows_trim else LEAST_LOSS) for each in self._balance.groups
        ]
        self.loners = sorted(set(range(size)).difference(*self._balance.groups))
        """The thrusters that no other balances. Only their ESCs can speak for them."""
        rates = [f"{axis.name}_rate" for axis in self._balance.axes]
        self.needs = [*(each.command for each in vehicle.actuators), *rates]
        self.faint = self._balance.faint
        self.escs, self.stoppage = Escs(size), Stoppage(vehicle)
        self.steering = Steering(baseline.get("steering")) if vehicle.rudder else None
        self.silent_loners: dict[int, Fault] = {}
        self.latest: Losses | None = None
        self.history: list[tuple[Floats, ...]] | None = None
        self._quantities, self._reports = 0, reports
        self._standing: list[Fault | None] = []

    def push(self, signals: Signals) -> Iterator[Alarms]:
        """The alarms of the ticks that these rows finish."""
        if len(signals.columns) != self._quantities:
            self._quantities, self.escs.numbers = len(signals.columns), esc_numbers(self.vehicle, signals.columns)
            self._ticker.carry(esc_quantities(self.escs.numbers))
        for ticks in self._ticker.push(signals):
            stops, doubtful, starved = self.stoppage.push(ticks)
            yield "all", ticks.ends, _firm(words.stop_cause, stops)
            if self.steering:
                yield "rudder", ticks.ends, _firm(words.steering_cause, self.steering.push(ticks))
            silent = self.escs.push(ticks) & ~doubtful[:, None]
            yield from self._lone(ticks, silent)
            if losses := self._balance.push(ticks, doubtful, silent | starved):
                yield from self._balanced(ticks, losses, silent[losses.worked])

    def _balanced(self, ticks: Ticks, losses: Losses, silent: Bools) -> Iterator[Alarms]:
        self.latest, worked = losses, np.flatnonzero(losses.worked)
        found = [group.push(losses, silent) for group in self.groups]
        measured = shares(losses, self._balance.groups) if self.history is not None else None
        # A model reports only on a boat's two thrusters, which are one group.
        for tick, reported in enumerate(self._reports.standing(ticks.time[worked], losses)):
            if reported:
                if measured and not found[0][tick]:
                    _show(reported, *(each[tick] for each in measured))
                found[0][tick] = combined(found[0][tick], reported)
        if self.history is not None and measured:
            self.history.append((ticks.time[worked], *measured))
        self._standing = [faults[-1] for faults in found]
        reading = self.escs.readings()

        def alarm(index: int, fault: Fault) -> Alarm:
            def cause(signals: Signals, row: int) -> Cause:
                place = fault.suspects[0]
                shown = "silent" if silent[index, place] else reading(int(worked[index]), place)
                return words.thruster_cause(fault, shown, signals, row)

            return Alarm(fault.score, cause)

        for group, faults in zip(self.groups, found, strict=True):
            alarms = [alarm(index, fault) if fault else None for index, fault in enumerate(faults)]
            yield str(group.members[0]), ticks.ends[worked], alarms

    def _lone(self, ticks: Ticks, silent: Bools) -> Iterator[Alarms]:
        for place in self.loners if self.escs.numbers else ():
            alarms: list[Alarm | None] = []
            for time, is_dead in zip(
                ticks.time.tolist(), silent[:, place] & self.escs.twice_measured[:, place], strict=True
            ):
                if is_dead:
                    fault = self.silent_loners.setdefault(place, Fault((place,), 0.0, 0.0, time, True, words.FIRM))
                    alarms.append(Alarm(fault.score, partial(words.thruster_cause, fault, "silent")))
                else:
                    self.silent_loners.pop(place, None)
                    alarms.append(None)
            yield str(place), ticks.ends, alarms

    @property
    def faults(self) -> list[Fault]:
        """Those that stand now."""
        return [*(fault for fault in self._standing if fault), *self.silent_loners.values()]


def _show(fault: Fault, share: Floats, low: Floats, high: Floats) -> None:
    """In place: make one tick of the history show a fault that the balance did not find."""
    share[:], low[:], high[:] = 1, 1 - ASSUMED, 1 + ASSUMED
    place = fault.suspects[0]
    share[place], (low[place], high[place]) = fault.share, fault.interval
