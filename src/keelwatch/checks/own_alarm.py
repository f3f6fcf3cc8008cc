"""The vehicle's own alarm code, such as a SeaExplorer's security level."""

from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Check, Scope, Symptom
from keelwatch.checks.signals import Signals
from keelwatch.support.words import clock

ALARM = "alarm"
_SCORE = 4.0


class OwnAlarmCheck(Check):
    """Any code but 0 is a fault. Nothing is learned: an alarm in a mission that was called healthy is still one."""

    name = "own_alarm"
    _heard = False

    def push(self, signals: Signals) -> list[Symptom]:
        """One symptom while a code is raised."""
        if ALARM not in signals:
            return []
        self._heard = True
        raised = np.abs(signals[ALARM]) > 0
        return [Symptom(ALARM, _SCORE * raised, partial(_cause, signals))] if raised.any() else []

    def scope(self) -> Scope:
        """Most vehicles have no such code, so its absence is not worth a word."""
        return Scope(checked=("the vehicle's own alarms",)) if self._heard else Scope()


def _cause(signals: Signals, row: int, start: float) -> Cause:
    channel, code = signals.channels[ALARM], signals[ALARM][row]
    return Cause(
        kind="own alarm",
        part="autopilot",
        summary=f"The vehicle raised its own alarm at {clock(start)} ({channel} {code:.0f}).",
        brief=f"Alarm {code:.0f} at {clock(start)}",
        action="Look up the code in the vehicle's manual before the next dive.",
        advice="repair",
        evidence=(signals.evidence(ALARM, "flag", row, score=_SCORE, onset=start, text=f"{channel} was {code:.0f}"),),
    )
