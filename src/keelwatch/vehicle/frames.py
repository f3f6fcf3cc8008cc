"""The stock frames: where each thruster is, and what it does. ArduSub's factors are those of its motor mixer."""

from collections.abc import Sequence
from dataclasses import replace

from keelwatch.vehicle.description import AXES, Actuator, Vehicle

CUSTOM, SKID, RUDDER = "custom", "skid", "rudder"


def _at(name: str, ahead: float, across: float, **factors: float) -> Actuator:
    return Actuator(0, name, tuple(factors.get(axis, 0.0) for axis in AXES), "", position=(ahead, across))


_VECTORED = (
    _at("horizontal, front right", 0.8, 0.6, forward=-1, right=1, yaw=1),
    _at("horizontal, front left", 0.8, -0.6, forward=-1, right=-1, yaw=-1),
    _at("horizontal, rear right", -0.8, 0.6, forward=1, right=1, yaw=-1),
    _at("horizontal, rear left", -0.8, -0.6, forward=1, right=-1, yaw=1),
)
_AHEAD = (_at("forward, right", -0.7, 0.7, forward=1, yaw=-1), _at("forward, left", -0.7, -0.7, forward=1, yaw=1))
_VERTICAL = (_at("vertical, right", 0, 0.7, down=1, roll=1), _at("vertical, left", 0, -0.7, down=1, roll=-1))

FRAMES: dict[str, tuple[Actuator, ...]] = {
    "bluerov1": (
        *_AHEAD,
        _at("vertical, front right", 0.6, 0.6, down=-0.45, roll=-0.5, pitch=0.5),
        _at("vertical, front left", 0.6, -0.6, down=-0.45, roll=0.5, pitch=0.5),
        _at("vertical, rear", -0.8, 0, down=-1, pitch=-1),
        _at("sideways", 0, 0, right=1, roll=-0.25),
    ),
    "vectored": (*_VECTORED, *_VERTICAL),
    "vectored-6dof": (
        *_VECTORED,
        _at("vertical, front right", 0.3, 1, down=1, roll=1, pitch=-1),
        _at("vertical, front left", 0.3, -1, down=1, roll=-1, pitch=-1),
        _at("vertical, rear right", -0.3, 1, down=1, roll=1, pitch=1),
        _at("vertical, rear left", -0.3, -1, down=1, roll=-1, pitch=1),
    ),
    "vectored-6dof-90": (
        _at("vertical, front left", 0.7, -0.8, down=-1, roll=1, pitch=1),
        _at("forward, left", 0, -0.9, forward=1, yaw=1),
        _at("vertical, rear left", -0.7, -0.8, down=-1, roll=1, pitch=-1),
        _at("sideways, first", 0.5, 0, right=1),
        _at("sideways, second", -0.5, 0, right=1),
        _at("vertical, front right", 0.7, 0.8, down=-1, roll=-1, pitch=1),
        _at("forward, right", 0, 0.9, forward=1, yaw=-1),
        _at("vertical, rear right", -0.7, 0.8, down=-1, roll=-1, pitch=-1),
    ),
    "simplerov-3": (*_AHEAD, _at("vertical", 0.1, 0, down=1)),
    "simplerov-4": (*_AHEAD, *_VERTICAL),
    "simplerov-5": (*_AHEAD, *_VERTICAL, _at("sideways", 0.5, 0, right=1)),
    SKID: (_at("left", -0.8, -0.7, forward=1, yaw=1), _at("right", -0.8, 0.7, forward=1, yaw=-1)),
    RUDDER: (_at("main", -0.8, 0, forward=1), _at("rudder", -1, 0, yaw=1)),
}
"""Each frame's actuators, in the order of their motor numbers, or of a vehicle file's commands."""
ARDUSUB_FRAMES = tuple(FRAMES)[:7]
"""In the order of ArduSub's FRAME_CONFIG."""


def placed(factors: Sequence[float]) -> Actuator:
    """A thruster that is known only by its factors, with the name and the place that they imply."""
    forward, right, down, roll, pitch, yaw = factors
    size = forward**2 + right**2 + down**2 or 1.0
    # The point nearest the centre on the line along which it pushes.
    ahead, across = (right * yaw - down * pitch) / size, (down * roll - forward * yaw) / size
    if abs(down) > max(abs(forward), abs(right)):
        kind = "vertical"
    else:
        kind = "horizontal" if forward and right else "sideways" if right else "forward"
    place = " ".join(filter(None, [_side(ahead, "front", "rear"), _side(across, "right", "left")]))
    reach = max(1.0, abs(ahead), abs(across)) / 0.8
    name = f"{kind}, {place}" if place else kind
    return Actuator(0, name, tuple(map(float, factors)), "", position=(ahead / reach, across / reach))


def _side(offset: float, positive: str, negative: str) -> str:
    return "" if abs(offset) < 1e-6 else positive if offset > 0 else negative


def wired(actuator: Actuator, number: int, output: int, neutral: float = 1500.0, span: float = 400.0) -> Actuator:
    """One of a frame's actuators, on an output."""
    return replace(actuator, number=number, command=f"output_{output}", neutral=neutral, span=span)


def assembled(frame: str, actuators: Sequence[Actuator], origin: str) -> Vehicle:
    """A vehicle with these actuators. A rudder boat's last is its rudder."""
    outputs = tuple(sorted(int(each.command.rpartition("_")[2]) for each in actuators))
    thrusters, rudder = (actuators[:-1], actuators[-1]) if frame == RUDDER else (actuators, None)
    return Vehicle(outputs=outputs, frame=frame, thrusters=tuple(thrusters), rudder=rudder, origin=origin)
