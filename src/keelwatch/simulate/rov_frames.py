"""The factors of ArduSub's stock frames."""

import numpy as np

from keelwatch.support.types import Floats

_VECTORED = [(-1, 1, 0, 0, 0, 1), (-1, -1, 0, 0, 0, -1), (1, 1, 0, 0, 0, -1), (1, -1, 0, 0, 0, 1)]
FRAMES = {
    "vectored": (1, [*_VECTORED, (0, 0, 1, 1, 0, 0), (0, 0, 1, -1, 0, 0)]),
    "vectored-6dof": (2, [*_VECTORED, *((0, 0, 1, roll, pitch, 0) for pitch in (-1, 1) for roll in (1, -1))]),
}


def stock_frame(name: str) -> tuple[int, Floats]:
    """Its FRAME_CONFIG, and each motor's factors: forward, right, down, roll, pitch and yaw."""
    return FRAMES[name][0], np.array(FRAMES[name][1], dtype=float)
