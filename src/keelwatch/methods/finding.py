"""A diagnosis, whichever method made it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

HEALTHY = "healthy"
UNKNOWN = "unknown"
INCONCLUSIVE = "inconclusive"
RESERVED = (HEALTHY, UNKNOWN, INCONCLUSIVE)


@dataclass(frozen=True)
class Finding:
    """Which fault a log or an event shows, how sure that is, and why."""

    label: str
    """A fault's name, "healthy", "unknown" or "inconclusive"."""
    reason: str
    probabilities: Mapping[str, float] = field(default_factory=dict, hash=False)
    """Over "healthy" and the known faults."""
    severity: float | None = None
    """In the unit of the examples' severities."""
    severity_interval: tuple[float, float] | None = None
    hint: str | None = None
    """What the pattern of channels suggests, where no example backs it."""
    severe: bool = False
    """Whether the severity is as bad as the worst of the examples, or nearly."""
    severity_scale: tuple[float, float] | None = None
    """The severities of the mildest example and of the worst."""

    @property
    def sure(self) -> bool:
        """Whether the label is more than a guess: at least three times as likely as all the others together."""
        return self.probabilities.get(self.label, 1.0) >= 0.75

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}
