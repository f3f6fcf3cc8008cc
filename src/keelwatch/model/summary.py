"""What a fit found, for the user to read."""

from dataclasses import asdict, dataclass

from keelwatch.alarms.calibration import Calibration
from keelwatch.signals.roles import BY_FORMAT
from keelwatch.support.types import State
from keelwatch.vehicle.roles import USED, Role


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

    @property
    def unused(self) -> list[str]:
        """Channels that their format is known to have no use for. An autopilot's log has hundreds."""
        return [name for name, role in self.roles.items() if (role, self.reasons[name]) == (Role.IGNORED, BY_FORMAT)]

    def by_role(self) -> dict[Role, list[str]]:
        """The channels other than the `unused`, with those that the model uses first."""
        groups: dict[Role, list[str]] = {role: [] for role in (Role.COMMAND, *USED, *Role)}
        unused = set(self.unused)
        for name, role in self.roles.items():
            if name not in unused:
                groups[Role(role)].append(name)
        return {role: names for role, names in groups.items() if names}

    def to_dict(self) -> State:
        """Plain JSON values."""
        return asdict(self)

    @classmethod
    def from_dict(cls, state: State) -> Summary:
        """The inverse of `to_dict`."""
        built: State = {"calibration": Calibration(**state["calibration"])}
        return cls(**state | built)
