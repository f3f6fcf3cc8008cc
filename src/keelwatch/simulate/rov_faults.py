"""What each fault of the simulated ROV does to its physics and its sensors."""

import numpy as np

from keelwatch.support.types import Floats

FAULTS = (
    "weak-thruster", "dead-thruster", "reversed-thruster", "all-stop", "flooding", "leak",
    "frozen-depth", "depth-drift", "compass-interference", "battery-sag", "low-battery", "overheating",
)  # fmt: skip


class Faults:
    """Each effect over time, as arrays with a row for every step. Without a fault, none changes anything."""

    def __init__(self, fault: str | None, since: Floats, severity: float, broken: Floats) -> None:
        """`since` is the time from the onset, and `broken` is 1 for the failing thruster and 0 for the others."""

        def step(*names: str) -> Floats:
            return (since >= 0) * float(fault in names)

        def ramp(name: str, seconds: float) -> Floats:
            return step(name) * np.minimum(since / seconds, 1)

        self.driven = (1 - np.outer(step("dead-thruster"), broken)) * (1 - step("all-stop"))[:, None]
        """1 for each motor that turns."""
        self.share = 1 - np.outer(severity * step("weak-thruster") + 2 * step("reversed-thruster"), broken)
        """Of the thrust that its turning should give."""
        self.flooded = 30 * severity * ramp("flooding", 30)  # N
        self.wet = step("leak")
        self.depth_frozen = step("frozen-depth")
        self.depth_error = -0.2 * severity * step("depth-drift") * since  # m
        self.stray_field = np.outer(400 * severity * step("compass-interference"), (0.6, 0.8, 0))  # mG
        self.resistance = 0.5 * severity * step("battery-sag")  # ohms more
        self.drained = 4 * ramp("low-battery", 30)  # V
        self.heat = 140 * severity * ramp("overheating", 60)  # °C
