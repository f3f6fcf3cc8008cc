"""Cutting the training logs into labelled segments, and those into windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.diagnosis.features import Features
from keelwatch.diagnosis.series import Baseline
from keelwatch.methods.base import Training
from keelwatch.signals.fingerprint import fingerprint
from keelwatch.signals.folds import Block
from keelwatch.signals.frames import has_data
from keelwatch.signals.layout import Layout
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Floats, Ints
from keelwatch.vehicle.roles import Role

_OPENING_ROWS = (16, 2048)
_OPENING_SHARE = 0.97
"""The opening is a little shorter than most recordings, so that one which stops early still fills it."""


@dataclass(frozen=True, eq=False)
class Segment:
    """Rows of one class that are held out together."""

    series: Floats
    label: int
    group: object
    """Segments of one log stay in one fold."""
    severity: float | None = None
    opens: bool = True
    """Whether it begins with its log's first data."""
    place: tuple[int, int] | None = None
    """For healthy missions: which one, and the row at which the segment begins."""


def healthy_segments(training: Training, series: Sequence[Floats], blocks: Sequence[Block]) -> list[Segment]:
    """These blocks of the healthy missions, each from its first data to its last."""
    segments = []
    for block in blocks:
        if (alive := np.flatnonzero(has_data(training.healthy[block.mission][block.rows], training.layout))).size:
            first, stop = block.rows.start + alive[0], block.rows.start + alive[-1] + 1
            place = block.mission, first
            segments.append(Segment(series[block.mission][first:stop], 0, place, place=place))
    return sorted(segments, key=lambda segment: segment.place or ())


def example_segments(training: Training, baseline: Baseline, faults: list[str], fewest_rows: int) -> list[Segment]:
    """The examples, and as healthy what came well before them: the same day and vehicle, without the fault."""
    segments, onsets = [], dict[str, tuple[int, Floats]]()
    for case in training.cases:
        log, series = fingerprint(case.frames), baseline.series(case.frames)
        alive = np.flatnonzero(has_data(case.frames, training.layout))
        time, span = case.frames.time[alive], case.faulty.time
        rows = alive[(time >= span[0]) & (time <= span[-1])]
        label = faults.index(case.fault) + 1
        segments.append(Segment(series[rows[0] : rows[-1] + 1], label, log, case.severity, opens=rows[0] == alive[0]))
        if log not in onsets or rows[0] < onsets[log][0]:
            # A marked start is often late, so the later half of the lead-up is not trusted.
            onsets[log] = rows[0], series[alive[0] : (alive[0] + rows[0]) // 2]
    before = [Segment(series, 0, log, opens=False) for log, (_, series) in onsets.items()]
    return segments + [segment for segment in before if len(segment.series) >= fewest_rows]


def opening_rows(layout: Layout, segments: Sequence[Segment]) -> int:
    """The length of the opening if the recordings repeat one procedure, such as a test dive; otherwise 0.

    They do if they are of about one length, and a fifth of the channels correlate above 0.5 between recordings.
    """
    lengths = [len(segment.series) for segment in segments]
    rows = int(_OPENING_SHARE * np.quantile(lengths, 0.25))
    if not _OPENING_ROWS[0] <= rows <= _OPENING_ROWS[1] or np.median(lengths) > 1.5 * rows:
        return 0
    columns = layout.having(Role.COMMAND, Role.RESPONSE, Role.ANGLE)
    courses = np.array([segment.series[:rows, columns] for segment in segments if len(segment.series) >= rows])
    mean, deviation = moments(courses, axis=1)
    standardised = filled((courses - mean[:, None]) / (deviation[:, None] + 1e-9))
    products = (standardised.sum(axis=0) ** 2 - (standardised**2).sum(axis=0)).mean(axis=0)
    correlations = products / max(len(courses) * (len(courses) - 1), 1)
    return rows if correlations.size and np.quantile(correlations, 0.8) > 0.5 else 0


def sample_windows(features: Features, segments: Sequence[Segment], most: int) -> tuple[Floats, Ints]:
    """The features of about `most` windows, and each one's segment. The classes have equal allowances."""
    counts = np.bincount([segment.label for segment in segments])
    windows, owners = [], []
    for index, segment in enumerate(segments):
        ends = features.covering(len(segment.series))
        allowance = min(len(ends), max(2, most // len(counts) // counts[segment.label]))
        for end in ends[np.linspace(0, len(ends) - 1, allowance, dtype=int)]:
            window = segment.series[end - features.rows : end]
            windows += [window, np.full((features.rows - len(window), window.shape[1]), np.nan)]
            owners.append(index)
    table = features.describe(np.vstack(windows), features.rows * np.arange(1, len(owners) + 1))
    usable = ~np.isnan(table).all(axis=1)
    return table[usable], np.array(owners)[usable]
