"""What a logbook hands out. All of it is plain data."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Mission:
    """One log in the book."""

    id: str
    """A digest of its data. It never changes, whatever the file is called."""
    number: int
    """Its place in date order, from 1. It moves when an earlier log is added."""
    log: str
    """The name under which it was first added."""
    path: str
    """Where its file was then; empty if it had none. The book does not need the file."""
    start: datetime | None
    duration: float
    verdict: str
    """"healthy", "fault" or "inconclusive". A mission whose alarm was accepted is healthy."""
    reason: str
    advice: str | None
    action: str
    model: str | None
    """The id of the model that judged it; None if physics alone did."""
    accepted: bool = False
    fault: str | None = None
    """The name under which its alarm was confirmed."""


@dataclass(frozen=True)
class Added:
    """What became of one log that was offered."""

    log: str
    status: str
    """"added", "duplicate" or "failed"."""
    mission: Mission | None = None
    error: str = ""


@dataclass(frozen=True)
class Forecast:
    """The missions left until a trend reaches its limit: 0 if it has."""

    limit: float
    missions: int
    low: int
    high: int | None
    """With `low`, a 90% interval. None if the trend could be too slow ever to get there."""


@dataclass(frozen=True)
class Indicator:
    """One physical measure over the missions. Each list has an entry per mission, None where a log cannot give it."""

    name: str
    label: str
    unit: str
    """Empty for a ratio to the baseline."""
    part: str
    baseline: float | None
    """1 for a ratio and 0 for a difference; None for a running total."""
    values: list[float | None]
    low: list[float | None]
    high: list[float | None]
    """With `low`, a 90% interval."""
    fitted: list[float | None]
    """The steps and trends that were found, as a line."""
    limit: float | None = None
    forecast: Forecast | None = None


@dataclass(frozen=True)
class Change:
    """A step or a trend in one indicator."""

    indicator: str
    kind: str
    """"step" or "trend"."""
    log: str
    """The first mission after it began."""
    size: float
    """In the indicator's unit: a step's height, or all that a trend has added up to."""
    interval: tuple[float, float]
    """90%, of `size`."""
    mission: str
    """The id of `log`."""
    part: str
    summary: str
    """A sentence that says what changed and what that points to."""
    worse: bool
    """It is a change for the worse."""
    rate: float | None = None
    """A trend's change per mission."""
    until: str | None = None
    """The last mission of a trend that has ended."""
    mark: int | None = None
    """The mark that accounts for a step."""
    forecast: Forecast | None = None


@dataclass(frozen=True)
class Mark:
    """Something that the user knows about a mission, or about what was done before it."""

    id: int
    kind: str
    """One of `KINDS`."""
    mission: str
    log: str
    name: str
    """A confirmed fault's name, or the part that was repaired."""
    note: str
    cost: str
    """What it costs in sensitivity, in sentences."""
