"""The status line, for programs that must be able to tell a quiet watch from a dead one."""

import math
import time
from datetime import UTC, datetime

from keelwatch.errors import UsageError
from keelwatch.live.update import Update
from keelwatch.support.types import State


class Pacer:
    """Picks the updates that get a status line: one each `interval` seconds, any that changes much, and the last."""

    def __init__(self, interval: float) -> None:
        if not 0 < interval < math.inf:
            raise UsageError(f"The time between two status lines must be above 0 seconds, not {interval}.")
        self._interval, self._due = interval, -math.inf
        self._gist: object = None

    def is_due(self, update: Update) -> bool:
        """Whether to report this update."""
        now, gist = time.monotonic(), (update.state, update.advice, [each.state for each in update.thrusters])
        is_time, has_changed, self._gist = now >= self._due, gist != self._gist, gist
        if is_time:
            self._due = self._due + self._interval if now - self._due < self._interval else now + self._interval
        return is_time or has_changed or update.last


def status_line(update: Update) -> State:
    """The update as JSON values, with the date and time under `written`."""
    return update.to_dict() | {"written": datetime.now(UTC).isoformat(timespec="seconds")}
