"""Checks of things that change slowly, which judge only twice a second."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Check, Symptom
from keelwatch.checks.signals import Signals
from keelwatch.support.types import Bools, Floats, Ints, State

SLOWEST_STEP = 1.0
"""Seconds. A slower log, such as a glider's, misses the motion between its rows, and its sensors sleep by design."""
_LEAST_SCORE = 1.01


class PeriodicCheck(Check):
    """Judges `Signals.thinned`, so that a log and its slower telemetry are judged alike, and at little cost."""

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._standing: dict[str, tuple[float, Callable[[float], Cause]]] = {}
        """The symptoms of the last row that was judged."""

    def judge(self, signals: Signals) -> Iterable[Symptom]:
        """Judge the next thinned rows (at least one)."""
        raise NotImplementedError

    def push(self, signals: Signals) -> Sequence[Symptom]:
        """Each judgement stands until the next."""
        rows, thinned = signals.thinned
        found = {symptom.key: symptom for symptom in self.judge(thinned)} if thinned else {}
        if not (found or self._standing):
            return ()
        latest = rows.searchsorted(np.arange(len(signals)), side="right") - 1
        symptoms = [self._held(key, found.get(key), latest, len(rows)) for key in {**self._standing, **found}]
        if thinned:
            last = len(rows) - 1
            self._standing = {k: (s.score[last], partial(s.cause, last)) for k, s in found.items() if s.score[last]}
        return symptoms

    def _held(self, key: str, symptom: Symptom | None, latest: Ints, count: int) -> Symptom:
        """`latest` is each row's thinned row, or -1 for the last one of an earlier block."""
        earlier = self._standing.get(key)
        scores = np.append(symptom.score if symptom else np.zeros(count), earlier[0] if earlier else 0.0)

        def cause(row: int, start: float) -> Cause:
            if symptom and latest[row] >= 0:
                return symptom.cause(int(latest[row]), start)
            assert earlier
            return earlier[1](start)

        return Symptom(key, scores[latest], cause)


def shown(key: str, confirmed: Bools, ratio: Floats | float, cause: Callable[[int, float], Cause]) -> Iterator[Symptom]:
    """A symptom if any row is `confirmed`. It scores the `ratio` of the departure to its limit, and always alarms."""
    if confirmed.any():
        yield Symptom(key, np.where(confirmed, np.fmax(ratio, _LEAST_SCORE), 0.0), cause)
