"""Recognising a mission by its data, whatever its file is called."""

import hashlib
from itertools import chain, islice

import numpy as np

from keelwatch.logs.recording import Recording
from keelwatch.signals.align import Aligner, no_frames
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout

_ROWS, _OPENING_ROWS = 256, 64


def fingerprint(frames: Frames) -> str:
    """A short digest of rows spread over the mission. Single precision hides a file format's rounding."""
    sample = frames.values[:: len(frames) // _ROWS + 1].astype("<f4")
    return hashlib.sha256((np.nan_to_num(sample) + 0).tobytes()).hexdigest()[:16]


def opening(frames: Frames) -> str:
    """The fingerprint of a mission's first rows."""
    return fingerprint(frames[:_OPENING_ROWS])


def opening_of(log: Recording, layout: Layout) -> str:
    """The same from a log, of which only those rows are aligned."""
    aligner = Aligner(layout, block_rows=_OPENING_ROWS)
    return opening(Frames.join([*islice(chain(aligner.push(log), aligner.close()), 3)] or [no_frames(layout)]))
