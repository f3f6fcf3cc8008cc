"""Judging a repeated procedure as a whole, by the Mahalanobis distance of its channels' means and spreads.

In a test dive the controller is given the same task each time. A fault that it masks in every row still shows in
what the task took: in the commands' balance, above all.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.expectation.regression import shrunk_precision
from keelwatch.methods.residual.limits import upper_limit
from keelwatch.methods.residual.settings import Settings
from keelwatch.signals.angles import TurnRates
from keelwatch.signals.frames import Frames, has_data
from keelwatch.signals.layout import Layout
from keelwatch.signals.moments import filled, moments
from keelwatch.signals.procedure import follow_one_course
from keelwatch.support.types import Floats
from keelwatch.vehicle.roles import JUDGED, Role

_FEWEST_MISSIONS = 5
_ROWS = (16, 4096)
_OPENING = 0.9
"""The share of the usual length that is judged, so that a run which ends a little early is judged too."""
_SHRINKAGE = 0.3
"""There are fewer missions than means and spreads, so their covariance needs much of it."""


@dataclass(frozen=True, eq=False)
class Procedure:
    """The healthy runs' summaries. The arrays have two entries for each column: its mean, and its log spread."""

    rows: int
    centre: Floats
    scale: Floats
    """Infinite where it is not judged."""
    precision: Floats
    limit: float

    def evidence(self, summary: Floats) -> Floats:
        """For each column; the highest is the distance over its limit."""
        units = filled((summary - self.centre) / self.scale)
        parts = (units @ self.precision) * units
        by_column = parts.reshape(2, -1).sum(axis=0).clip(0)
        evidence: Floats = np.sqrt(max(parts.sum(), 0) * by_column / max(by_column.max(), 1e-30)) / self.limit
        return evidence


def learn_procedure(
    layout: Layout, healthy: Sequence[Frames], settings: Settings
) -> tuple[Procedure, list[Floats]] | None:
    """The procedure, and each mission's scores under a fit to the others; None if the missions repeat none."""
    alive = [np.flatnonzero(has_data(mission, layout)) for mission in healthy]
    lengths = np.array([rows[-1] + 1 - rows[0] for rows in alive])
    rows = int(_OPENING * np.median(lengths))
    whole = np.flatnonzero(lengths >= rows).tolist()
    if len(whole) < max(_FEWEST_MISSIONS, 0.75 * len(healthy)) or not _ROWS[0] <= rows <= _ROWS[1]:
        return None
    courses = np.array([_course(layout, healthy[i][alive[i][0] : alive[i][0] + rows]) for i in whole])
    if not follow_one_course(courses[:, :, layout.having(Role.COMMAND, Role.RESPONSE, Role.ANGLE)]):
        return None
    summaries = np.array([_summary(layout, course) for course in courses])
    others = [np.delete(summaries, place, axis=0) for place in range(len(whole))]
    distances = np.array(
        [_fit(layout, rest, rows, 1.0).evidence(own).max() for rest, own in zip(others, summaries, strict=True)]
    )
    scores = [np.zeros(len(mission)) for mission in healthy]
    for place, mission in enumerate(whole):
        limit = _limit(np.delete(distances, place), settings)
        scores[mission][alive[mission][0] + rows - 1] = distances[place] / limit
    return _fit(layout, summaries, rows, _limit(distances, settings)), scores


def _limit(distances: Floats, settings: Settings) -> float:
    usual = max(float(np.median(distances)), 1.0)
    # A run that is far from all the others says little about how near the rest lie.
    return usual * upper_limit(np.minimum(distances / usual, 1.5), settings.procedure_tail)


def _fit(layout: Layout, summaries: Floats, rows: int, limit: float) -> Procedure:
    centre, scale = moments(summaries)
    judged = np.array([column.role in (*JUDGED, Role.COMMAND) for column in layout.columns])
    # A slow channel's level belongs to the day, and a change of under one count or 2% means nothing.
    has_level = judged & np.array([column.role is not Role.WANDERER for column in layout.columns])
    least = np.r_[_least_steps(layout), np.full(len(judged), 0.02)]
    scale = np.where(np.r_[has_level, judged] & (scale >= 0), np.fmax(scale, least), np.inf)
    units = filled((summaries - centre) / scale)
    covariance = units.T @ units / len(units)
    np.fill_diagonal(covariance, 1.0)
    return Procedure(rows, filled(centre), scale, shrunk_precision(covariance, _SHRINKAGE), limit)


def _course(layout: Layout, frames: Frames) -> Floats:
    course, angles = frames.values.copy(), layout.having(Role.ANGLE)
    course[:, angles] = TurnRates(layout, angles).push(frames)
    return course


def _summary(layout: Layout, course: Floats) -> Floats:
    mean, deviation = moments(course)
    return np.concatenate([mean, np.log(deviation + _least_steps(layout))])


def _least_steps(layout: Layout) -> Floats:
    return np.array([column.resolution / 2 + 1e-30 for column in layout.columns])


class ProcedureScorer:
    """Judges a mission once its opening is whole. The score stands until the mission is twice that long."""

    def __init__(self, layout: Layout, procedure: Procedure) -> None:
        self._layout, self._procedure = layout, procedure
        self._opening: list[Frames] = []
        self._rows = 0
        self._evidence = np.zeros(len(layout.columns))

    def push(self, frames: Frames) -> Floats | None:
        """The evidence in the next rows, shape (rows, columns); None if there is none."""
        rows, before = self._procedure.rows, self._rows
        if before >= 2 * rows:
            return None
        first = 0 if before else int(np.r_[has_data(frames, self._layout), True].argmax())
        self._rows += len(frames) - first
        if before < rows and first < len(frames):
            self._opening.append(frames[first : first + rows - before])
            if self._rows >= rows:
                course, self._opening = _course(self._layout, Frames.join(self._opening)), []
                self._evidence = self._procedure.evidence(_summary(self._layout, course))
        counts = np.arange(self._rows - len(frames), self._rows)[:, None] + 1
        return self._evidence * ((counts >= rows) & (counts <= 2 * rows)) if self._rows >= rows else None
