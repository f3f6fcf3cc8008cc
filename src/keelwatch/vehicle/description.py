"""What is known of a vehicle before its motion is looked at."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from keelwatch.logs.recording import Recording
from keelwatch.support.types import State


@dataclass(frozen=True)
class Vehicle:
    """A vehicle, from its vehicle file or from its autopilot's parameters."""

    channels: Mapping[str, str] = field(default_factory=dict)
    """By quantity, the channel that holds it, as `parse_source` takes it."""
    outputs: tuple[int, ...] = ()
    """The numbers of the outputs that drive or steer it."""

    def state(self) -> State:
        """For the model file."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> "Vehicle":
        """The inverse of `state`."""
        return cls(dict(state["channels"]), tuple(state["outputs"]))


_USUAL_OUTPUTS = {"ArduRover": range(1, 5)}
_DRIVES = frozenset([26, *range(33, 41), 70, 73, 74, *range(82, 86), 89])
"""Values of ArduPilot's SERVOn_FUNCTION: steering, motors 1 to 8, throttle, left, right, motors 9 to 12, mainsail."""


def identify(log: Recording, given: Vehicle | None) -> Vehicle:
    """The vehicle that wrote `log`. What was `given` in a vehicle file outranks what the log says."""
    if given:
        return given
    usual = _USUAL_OUTPUTS.get(log.platform, range(1, 9))
    functions = {output: log.parameters.get(f"SERVO{output}_FUNCTION") for output in range(1, 33)}
    return Vehicle(outputs=tuple(n for n, use in functions.items() if (n in usual if use is None else use in _DRIVES)))
