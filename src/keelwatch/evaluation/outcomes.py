"""What a method made of one held-out log or span."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from keelwatch.evaluation.folds import Trial
from keelwatch.methods.finding import HEALTHY, INCONCLUSIVE
from keelwatch.support.types import Floats
from keelwatch.support.words import rounded

FAULT = "fault"


@dataclass(frozen=True, eq=False)
class Pass:
    """A detector's pass over a whole log."""

    time: Floats
    score: Floats
    """1 is the threshold; NaN where the row was not judged."""
    step: float
    events: Sequence[tuple[float, float]]
    """Each alarm's start and end, in order."""
    inconclusive: bool = False


@dataclass(frozen=True)
class Outcome:
    """The verdict on one trial, from a model that had not seen its mission."""

    trial: Trial
    verdict: str
    """"healthy", "fault" or "inconclusive"."""
    label: str | None
    """What `diagnose` called it; None from a detector that names no faults."""
    alarms: int
    delay: float | None
    """Seconds from the span's start to its first alarm."""
    peak: float | None
    seconds: float
    """The time that was judged."""

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        trial = self.trial
        place = {"log": trial.name, "start": trial.span.start, "end": trial.span.end, "fold": trial.fold + 1}
        return place | {"truth": trial.truth} | {key: value for key, value in vars(self).items() if key != "trial"}


def outcome_of(trial: Trial, seen: Pass, label: str | None = None) -> Outcome:
    """Judge a trial by what happened inside its span."""
    start, end = trial.span.limits
    scores = seen.score[(seen.time >= start) & (seen.time < end) & ~np.isnan(seen.score)]
    onsets = [first for first, last in seen.events if first < end and last >= start]
    return Outcome(
        trial,
        verdict=FAULT if onsets else INCONCLUSIVE if seen.inconclusive or not len(scores) else HEALTHY,
        label=label,
        alarms=len(onsets),
        delay=rounded(max(0.0, onsets[0] - start)) if onsets else None,
        peak=rounded(scores.max()) if len(scores) else None,
        seconds=rounded(len(scores) * seen.step),
    )
