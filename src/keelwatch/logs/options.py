"""What a user says about a file when the file cannot."""

import math
from dataclasses import dataclass

from keelwatch.errors import UsageError

SECONDS_PER = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `read`. A model stores them, so every field is a JSON value with a default."""

    rate: float | None = None
    time: str | None = None
    time_unit: str | None = None
    channels: list[str] | None = None

    def __post_init__(self) -> None:
        if self.rate is not None and not (math.isfinite(self.rate) and self.rate > 0):
            raise UsageError(f"The rate must be a positive number of samples a second, not {self.rate}.")
        if self.time_unit is not None and self.time_unit not in SECONDS_PER:
            raise UsageError(f"The time unit must be one of {', '.join(SECONDS_PER)}, not {self.time_unit!r}.")
