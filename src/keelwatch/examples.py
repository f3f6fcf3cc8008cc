"""Labelled examples of faults."""

from dataclasses import KW_ONLY, dataclass

from keelwatch.errors import UsageError
from keelwatch.finding import RESERVED
from keelwatch.logs import Source


@dataclass(frozen=True)
class Example:
    """A log that shows `fault`, from `start` to `end` (s from its start; by default, throughout)."""

    log: Source
    fault: str
    _: KW_ONLY
    severity: float | None = None
    start: float | None = None
    end: float | None = None

    def __post_init__(self) -> None:
        if not self.fault.strip() or self.fault.strip().casefold() in RESERVED:
            raise UsageError(f"{self.fault!r} cannot name a fault: {', '.join(RESERVED)} are reserved.")
        if self.start is not None and self.end is not None and self.end <= self.start:
            raise UsageError(f"The example of {self.fault} ends ({self.end}) before it starts ({self.start}).")
