"""What a fit found, for the user to read."""

from dataclasses import asdict, dataclass

from keelwatch.alarms.calibration import Calibration
from keelwatch.support.types import State


@dataclass(frozen=True)
class Summary:
    """Roles, calibration and suspect missions."""

    method: str
    roles: dict[str, str]
    """Every channel of the healthy logs, used or not."""
    reasons: dict[str, str]
    """Why each channel has its role."""
    calibration: Calibration
    faults: dict[str, int]
    """The number of examples of each known fault."""
    notes: list[str]
    blind: str | None
    """Why the model cannot call any log healthy, if it cannot."""

    @property
    def suspects(self) -> list[str]:
        """The "healthy" missions that look unlike the rest."""
        return self.calibration.suspects

    def to_dict(self) -> State:
        """Plain JSON values."""
        return asdict(self)

    @classmethod
    def from_dict(cls, state: State) -> "Summary":
        """The inverse of `to_dict`."""
        built: State = {"calibration": Calibration(**state["calibration"])}
        return cls(**state | built)
