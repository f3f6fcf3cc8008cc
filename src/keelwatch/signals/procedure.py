"""Recognising missions that repeat one procedure, such as a test dive or a rig's cycle."""

import numpy as np

from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Floats


def follow_one_course(courses: Floats) -> bool:
    """Whether a fifth of the channels do much the same at the same time in every mission.

    `courses` has shape (missions, rows, channels), with each mission's rows counted from its own start.
    """
    mean, deviation = moments(courses, axis=1)
    units = filled((courses - mean[:, None]) / (deviation[:, None] + 1e-9))
    # For each channel, the mean correlation between two different missions.
    products = (units.sum(axis=0) ** 2 - (units**2).sum(axis=0)).mean(axis=0)
    alike = products / max(len(courses) * (len(courses) - 1), 1)
    return bool(alike.size and np.quantile(alike, 0.8) > 0.5)
