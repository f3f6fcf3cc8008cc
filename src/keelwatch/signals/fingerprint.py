"""Recognising a mission by its data, whatever its file is called."""

import hashlib

import numpy as np

from keelwatch.signals.frames import Frames

_ROWS = 256


def fingerprint(frames: Frames) -> str:
    """A short digest of rows spread over the mission. Single precision hides a file format's rounding."""
    sample = frames.values[:: len(frames) // _ROWS + 1].astype("<f4")
    return hashlib.sha256((np.nan_to_num(sample) + 0).tobytes()).hexdigest()[:16]
