"""What is known of each thruster."""

from dataclasses import asdict, dataclass

from keelwatch.support.types import Floats, State


@dataclass(frozen=True)
class ThrusterHealth:
    """One thruster, as far as the mission has shown it."""

    number: int
    """From 1: the motor on ArduSub, the servo output on ArduRover, and the place in a vehicle file."""
    name: str
    """Such as "vertical, right"."""
    state: str
    """"ok", "weak", "dead", "reversed", "suspect" (it or another) or "unknown" (too little use)."""
    share: float | None = None
    """Of its healthy thrust: 1 is sound, 0 dead and -1 reversed."""
    interval: tuple[float, float] | None = None
    """Holds the true share nine times in ten."""
    since: float | None = None
    """When the fault began, in seconds."""
    position: tuple[float, float] = (0.0, 0.0)
    """Where to draw it, forward and right of the centre, from -1 to 1."""
    direction: tuple[float, float, float] = (1.0, 0.0, 0.0)
    """Which way it pushes: forward, right and down."""

    def to_dict(self) -> State:
        """Plain JSON values."""
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}


@dataclass(frozen=True, eq=False)
class ThrusterHistory:
    """Each thruster's share over time, as it was known then. The arrays are NaN where it was not."""

    time: Floats
    share: Floats
    """Shape (times, thrusters), as are the interval's ends."""
    low: Floats
    high: Floats
