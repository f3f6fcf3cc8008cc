"""What is known of a vehicle before its motion is looked at."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from keelwatch.support.types import Floats, State

AXES = ("forward", "right", "down", "roll", "pitch", "yaw")
"""Three forces and three moments. Roll is right side down, pitch is nose up, and yaw is nose right."""
FILE, PARAMETERS, OUTPUTS, NAMES = "the vehicle file", "the parameters", "the outputs", "the column names"
"""Where the knowledge of a frame can come from."""


class Columns(Protocol):
    """Quantities on one grid, such as `Signals`."""

    def __len__(self) -> int: ...

    def __getitem__(self, quantity: str, /) -> Floats: ...


@dataclass(frozen=True)
class Actuator:
    """A thruster or a rudder."""

    number: int
    """The motor on ArduSub and PX4, the servo output on ArduRover, and the place in a vehicle file."""
    name: str
    """Such as "vertical, right"."""
    factors: tuple[float, ...]
    """What a positive effort does on each of `AXES`. Only their proportions along one axis matter."""
    command: str
    """The quantity that commands it, such as "output_5"."""
    neutral: float = 1500.0
    span: float = 400.0
    """From neutral to a full positive effort. It is negative where the output is reversed."""
    position: tuple[float, float] = (0.0, 0.0)
    """Where to draw it, forward and right of the centre, from -1 to 1."""

    def effort(self, command: Floats) -> Floats:
        """From -1 to 1; NaN where there is no command, as when an autopilot logs a pulse of 0 µs."""
        effort = (command - self.neutral) / self.span
        return np.where(np.abs(effort) <= 2, np.minimum(np.maximum(effort, -1), 1), np.nan)


@dataclass(frozen=True)
class Vehicle:
    """A vehicle, from its vehicle file, from its autopilot's parameters, or from how it moves."""

    channels: Mapping[str, str] = field(default_factory=dict)
    """By quantity, the channel that holds it, as `parse_source` takes it."""
    outputs: tuple[int, ...] = ()
    """The numbers of the outputs that drive or steer it."""
    frame: str = ""
    """A key of `FRAMES`, "custom", or empty while it is not known."""
    thrusters: tuple[Actuator, ...] = ()
    rudder: Actuator | None = None
    origin: str = ""
    """Where the frame is known from, as a phrase."""
    path: str = ""
    """The vehicle file's, for messages."""

    @cached_property
    def factors(self) -> Floats:
        """Shape (thrusters, 6): what each thruster does on each of `AXES`."""
        return np.array([thruster.factors for thruster in self.thrusters], dtype=float).reshape(-1, len(AXES))

    @property
    def actuators(self) -> tuple[Actuator, ...]:
        """The thrusters, and then any rudder."""
        return (*self.thrusters, self.rudder) if self.rudder else self.thrusters

    @property
    def dives(self) -> bool:
        """Whether it has a vertical thruster."""
        return bool(self.factors[:, AXES.index("down")].any())

    def neutral(self, command: str) -> float | None:
        """The value at which a command, such as "output_5", asks for nothing; None if that is not known."""
        return next((actuator.neutral for actuator in self.actuators if actuator.command == command), None)

    def efforts(self, signals: Columns) -> Floats:
        """Shape (rows, thrusters): each one's signed effort, from -1 to 1, or NaN."""
        efforts = np.empty((len(signals), len(self.thrusters)))
        for column, thruster in enumerate(self.thrusters):
            efforts[:, column] = thruster.effort(signals[thruster.command])
        return efforts

    def demands(self, efforts: Floats) -> Floats:
        """Shape (rows, 6): what efforts, or thrusts, ask on each of `AXES`, as a share of the most that they can."""
        demands: Floats = efforts @ (self.factors / np.maximum(np.abs(self.factors).sum(axis=0), 1e-12))
        return demands

    def state(self) -> State:
        """For the model file."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Vehicle:
        """The inverse of `state`."""
        parts = {
            "outputs": tuple(state["outputs"]),
            "thrusters": tuple(map(_actuator, state.get("thrusters", ()))),
            "rudder": _actuator(state["rudder"]) if state.get("rudder") else None,
        }
        return cls(**{**state, **parts})


def _actuator(state: State) -> Actuator:
    return Actuator(**{**state, "factors": tuple(state["factors"]), "position": tuple(state["position"])})


def commonest(vehicles: Sequence[Vehicle]) -> Vehicle | None:
    """Of what several logs say of one vehicle, that which most say. Those that know no frame do not count."""
    known = [vehicle for vehicle in vehicles if vehicle.thrusters]
    votes = Counter(vehicle.actuators for vehicle in known)
    return max(known, key=lambda vehicle: votes[vehicle.actuators], default=None)


def thrust(effort: Floats) -> Floats:
    """The share of its full thrust that a sound thruster gives, with the effort's sign.

    Blue Robotics' T200 curves have a dead band of 25 µs in 400, and then rise with a power of about 1.5.
    """
    beyond = np.maximum(np.abs(effort) - 1 / 16, 0) * (16 / 15)
    return np.copysign(beyond * np.sqrt(beyond), effort)
