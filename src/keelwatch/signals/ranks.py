"""How well scores tell faulty from healthy, whatever the threshold."""

import numpy as np

from keelwatch.support.types import Floats


def auc(healthy: Floats, faulty: Floats) -> float:
    """The chance that a faulty score is above a healthy one. A tie counts half."""
    ordered = np.sort(healthy)
    below = np.searchsorted(ordered, faulty, "left") + np.searchsorted(ordered, faulty, "right")
    return float(below.mean() / 2 / len(healthy))
