"""What a user says about a file when the file cannot."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from keelwatch.errors import UsageError
from keelwatch.logs.recording import Recording, as_globs
from keelwatch.logs.timing.jumps import usual_step

TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60, "h": 1 / 3600, "days": 1 / 86400}
TIME_OF_DAY = "hhmmss"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `read`. A model stores them, so every field is a JSON value with a default."""

    rate: float | None = None
    time: str | None = None
    time_unit: str | None = None
    channels: Sequence[str] | None = None
    decimal: str | None = None
    system: int | None = None
    clocks: dict[str, str] | None = None
    """Set once a model remembers the options: the `Recording.clocks` of its training logs."""
    interval: float | None = None
    """Also set by a model: the seconds between the rows of its training tables. It gives away a change of unit."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", as_globs(self.channels))
        if self.rate is not None and not (math.isfinite(self.rate) and self.rate > 0):
            raise UsageError(f"The rate must be a positive number of samples a second, not {self.rate}.")
        if self.time_unit not in (None, TIME_OF_DAY, *TICKS_PER_SECOND) and "%" not in str(self.time_unit):
            raise UsageError(
                f"The time unit must be one of {', '.join(TICKS_PER_SECOND)} and {TIME_OF_DAY}, "
                f"or a format such as '%d/%m/%Y %H:%M:%S', not {self.time_unit!r}."
            )
        if self.system is not None and self.system not in range(1, 256):
            raise UsageError(f"A MAVLink system ID is a whole number from 1 to 255, not {self.system!r}.")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")

    def remembered(self, logs: Iterable[Recording]) -> ReadOptions:
        """The options for logs that come after `logs`. They give way where a log has a clock of another name."""
        logs = list(logs)
        clocks = {column: unit for log in logs for column, unit in log.clocks.items()}
        tables = (log for log in logs if any(log.clocks.values()) and log.channels)
        steps = sorted(usual_step(next(iter(log.channels.values())).time[:1000]) for log in tables)
        return replace(self, clocks=clocks, interval=steps[len(steps) // 2] if steps else None)
