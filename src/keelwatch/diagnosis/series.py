"""The row-by-row quantities that a fault is recognised by."""

import numpy as np

from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.roles import JUDGED
from keelwatch.types import Bools


def has_data(frames: Frames, layout: Layout) -> Bools:
    """The rows in which any judged channel has a value."""
    return ~np.isnan(frames.values[:, layout.having(*JUDGED)]).all(axis=1)
