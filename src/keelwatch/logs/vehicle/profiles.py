"""What the readers need to know of each autopilot."""

from collections.abc import Mapping

from keelwatch.logs.recording import Channel

ARMED, LEAK = "armed", "leak"
"""The channels that readers work out from events and status bits."""
NO_LEAK_DETECTOR = "Leak detection is off (LEAKn_PIN, LEAKn_TYPE, FS_LEAK_ENABLE), so a leak would not be reported."

ARDUSUB, ARDUROVER, PX4, OTHER = "ArduSub", "ArduRover", "PX4", "general"
"""Values of `Recording.platform`."""


def tells_of_leak(message: str) -> bool:
    """Whether an autopilot's text is its warning of a leak."""
    return message.casefold().startswith("leak detected")


def remarks(profile: str, channels: Mapping[str, Channel], parameters: Mapping[str, float]) -> list[str]:
    """What the user should know about the vehicle's state and set-up."""
    notes = []
    if ARMED in channels and not channels[ARMED].values.any():
        notes.append("The vehicle is never armed in this log.")
    if profile == ARDUSUB:
        # A detector needs a pin and a type. Firmware that knows a pin's type fills it in before the log is written.
        off = [-1 in (parameters.get(f"LEAK{n}_PIN"), parameters.get(f"LEAK{n}_TYPE")) for n in (1, 2, 3)]
        if parameters.get("FS_LEAK_ENABLE") == 0 or all(off):
            notes.append(NO_LEAK_DETECTOR)
    return notes
