"""Water in the hull, as a leak detector reports it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Check, Scope, Symptom
from keelwatch.checks.signals import Signals
from keelwatch.logs.recording import name_key
from keelwatch.logs.vehicle.profiles import NO_LEAK_DETECTOR
from keelwatch.support.types import Bools, Floats, State
from keelwatch.support.words import clock, listing
from keelwatch.vehicle.names import name_words

LEAK = "leak"
_SCORE = 4.0
_NOT_A_REPORT = {"enable", "enabled", "threshold", "limit", "type", "volt", "voltage"}
"""With one of these words, a channel describes the detector, and only healthy logs can say which value is dry."""
_EITHER_WAY = {"ok", "no", "dry", "present", "pin"}
"""With one of these, 0 or 1 may be the dry reading. Whichever it is, a flag that changes has been wet."""


class LeakCheck(Check):
    """Its baseline holds each detector's dry reading by `name_key`, or None for a channel that is no flag."""

    name = LEAK

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._was_zero: set[str] = set()
        self._first: dict[str, float] = {}
        self._unread: dict[str, str] = {}
        """By quantity, the channels with data whose dry reading is not known."""
        self._heard = self._switched_off = False

    @classmethod
    def learn(cls, missions: Sequence[Signals]) -> State:
        """A flag is dry as most missions begin, so that water is never learned as normal."""
        runs: dict[str, list[Floats]] = {}
        for mission in missions:
            for quantity in _detectors(mission):
                if len(known := mission[quantity][~np.isnan(mission[quantity])]):
                    runs.setdefault(name_key(mission.channels[quantity]), []).append(known)
        return {channel: _dry_reading(values) for channel, values in runs.items()}

    def push(self, signals: Signals) -> list[Symptom]:
        """One symptom for each detector that is wet."""
        self._switched_off |= NO_LEAK_DETECTOR in signals.log.notes
        wet = {quantity: self._wet(signals, quantity) for quantity in _detectors(signals)}
        return [
            Symptom(quantity, _SCORE * rows, partial(_cause, signals, quantity))
            for quantity, rows in wet.items()
            if rows is not None and rows.any()
        ]

    def scope(self) -> Scope:
        """Leaks are checked where a detector is logged and switched on."""
        if self._switched_off:
            return Scope(unchecked=("leaks (leak detection is switched off)",))
        if self._heard:
            return Scope(checked=("leaks",))
        unread = f"the dry reading of {listing(self._unread.values(), 3)} is not known"
        return Scope(unchecked=(f"leaks ({unread if self._unread else 'no leak detector is logged'})",))

    def _wet(self, signals: Signals, quantity: str) -> Bools | None:
        channel, values = signals.channels[quantity], signals[quantity]
        if not (known := ~np.isnan(values)).any():
            return None
        self._unread[quantity] = channel
        if name_key(channel) in self.baseline:
            if (dry := self.baseline[name_key(channel)]) is None:
                return None
            self._heard = True
            departs: Bools = np.abs(values - dry) > 1e-6 * max(abs(dry), 1)
            return departs
        words, wet = name_words(channel), None
        if words & _EITHER_WAY and not words & _NOT_A_REPORT:
            first = self._first.setdefault(quantity, values[known][0])
            wet = values == 1 - first if first in (0, 1) else None
        elif not words & _NOT_A_REPORT:
            # An unknown channel is taken for a flag once it reads exactly 0 or 1, which an analogue probe does not.
            is_flag = np.maximum.accumulate(values == 0) | (quantity in self._was_zero)
            if is_flag[-1]:
                self._was_zero.add(quantity)
            wet = (np.abs(values) > 1e-6) & (is_flag | (values == 1))
            self._heard |= bool(is_flag[-1])
        self._heard |= wet is not None and bool(wet.any())
        return wet


def _detectors(signals: Signals) -> list[str]:
    return [name for name in signals.columns if name.partition("_")[0] == LEAK]


def _dry_reading(runs: Sequence[Floats]) -> float | None:
    changes = max(np.count_nonzero(np.diff(run)) / len(run) for run in runs)
    is_flag = changes < 0.1 and all(run[0] == round(run[0]) or not np.ptp(run) for run in runs)
    firsts = [run[0] for run in runs]
    if not is_flag or len(set(firsts)) > 2:
        return None
    return 0.0 if 0 in firsts else float(np.quantile(firsts, 0.5, method="lower"))


def _cause(signals: Signals, quantity: str, row: int, start: float) -> Cause:
    channel = signals.channels[quantity]
    where = "" if channel.casefold() == LEAK else f" ({channel})"
    text = f"the leak detector{where} reported water"
    return Cause(
        kind=LEAK,
        part="hull",
        summary=f"A leak was detected at {clock(start)}{where}.",
        brief=f"Leak at {clock(start)}",
        action="Surface or return now, then cut the power and dry the hull.",
        advice="return",
        evidence=(signals.evidence(quantity, "flag", row, score=_SCORE, onset=start, text=text),),
        explains=True,
    )
