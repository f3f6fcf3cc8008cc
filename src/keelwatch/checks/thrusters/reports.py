"""What a model finds of a boat's two thrusters, held until the check reaches the same time."""

from collections import deque
from dataclasses import replace

from keelwatch.checks.thrusters.balance import Z90, Losses
from keelwatch.checks.thrusters.faults import LEAST_LOSS, Fault
from keelwatch.support.types import Floats

_MOST = 100_000


class Reports:
    """The model and the check have grids of their own, so they meet by time and not by row."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[float, Fault | None]] = deque(maxlen=_MOST)
        self._latest: Fault | None = None
        self._standing: Fault | None = None

    def add(self, time: float, fault: Fault | None) -> None:
        """The fault that stands after `time`, or None if it has cleared."""
        self._waiting.append((time, fault))

    def standing(self, times: Floats, losses: Losses) -> list[Fault | None]:
        """The fault at each of the next ticks. It does not begin while the balance rules out so large a loss."""
        faults = []
        for time, most in zip(times.tolist(), (losses.loss + Z90 * losses.error).tolist(), strict=True):
            # A report of this very time is left for the next tick, since under some chunkings it is not in yet.
            while self._waiting and self._waiting[0][0] < time:
                _, self._latest = self._waiting.popleft()
            fault, old = self._latest, self._standing
            is_new = fault and not (old and old.suspects == fault.suspects)
            self._standing = None if fault and is_new and most[fault.suspects[0]] < LEAST_LOSS else fault
            faults.append(self._standing)
        return faults


def combined(balanced: Fault | None, reported: Fault) -> Fault:
    """The balance's finding outranks the model's, but a fault that both find dates from the earlier of the two."""
    if balanced and balanced.suspects == reported.suspects and reported.since < balanced.since:
        return replace(balanced, since=reported.since)
    return balanced or reported
