"""From outcomes to figures. A figure is None where there was nothing to count."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.evaluation import intervals
from keelwatch.evaluation.folds import Trial
from keelwatch.evaluation.intervals import Estimate
from keelwatch.evaluation.outcomes import FAULT, Outcome
from keelwatch.methods.finding import HEALTHY, INCONCLUSIVE, UNKNOWN
from keelwatch.signals.ranks import auc
from keelwatch.support.types import Bools


@dataclass(frozen=True)
class Confusion:
    """How often each condition got each answer."""

    truths: list[str]
    answers: list[str]
    counts: list[list[int]]
    """A row for each truth, and a column for each answer."""


@dataclass(frozen=True)
class Detection:
    """Whether an alarm was raised when it should have been. An inconclusive verdict is never right."""

    accuracy: Estimate | None
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None
    auc: Estimate | None
    """The chance that a fault's peak score is above a healthy mission's, which needs no threshold."""
    called_healthy: Estimate | None
    """The share of faults whose verdict was "healthy"."""
    healthy_alarmed: Estimate | None
    false_alarms_per_hour: Estimate | None
    delay: Estimate | None
    """The median over the faults that were found, in seconds."""
    inconclusive: Estimate | None
    confusion: Confusion


@dataclass(frozen=True)
class Diagnosis:
    """Whether the name was right. Precision, recall and F1 are means over the conditions, healthy included."""

    accuracy: Estimate | None
    precision: Estimate
    recall: Estimate
    """Also known as balanced accuracy."""
    f1: Estimate
    called_healthy: Estimate | None
    """The share of faults whose label was "healthy"."""
    confusion: Confusion


def detection(outcomes: Sequence[Outcome]) -> Detection:
    """Pool the verdicts of all folds."""
    trials = [outcome.trial for outcome in outcomes]
    share, verdicts = _sharer(trials), np.array([outcome.verdict for outcome in outcomes])
    faulty, alarmed = np.array([trial.truth != HEALTHY for trial in trials]), verdicts == FAULT
    every, both = np.ones_like(faulty), bool(faulty.any())
    delays = [o.delay for o in outcomes if o.delay is not None and o.trial.truth != HEALTHY]
    return Detection(
        accuracy=share(verdicts == np.where(faulty, FAULT, HEALTHY), every),
        precision=share(faulty, alarmed) if both else None,
        recall=share(alarmed, faulty),
        f1=_f1(share(faulty & alarmed, faulty | alarmed)) if both else None,
        auc=_auc(outcomes) if both else None,
        called_healthy=share(verdicts == HEALTHY, faulty),
        healthy_alarmed=share(alarmed, ~faulty),
        false_alarms_per_hour=_false_alarm_rate(outcomes),
        delay=intervals.median(delays) if delays else None,
        inconclusive=share(verdicts == INCONCLUSIVE, every),
        confusion=_confusion(trials, verdicts.tolist(), [HEALTHY, FAULT]),
    )


def diagnosis(trials: Sequence[Trial], labels: Sequence[str]) -> Diagnosis:
    """Pool the labels of all folds."""
    share, truths, given = _sharer(trials), np.array([trial.truth for trial in trials]), np.array(labels)
    right, names = truths == given, conditions(trials)

    def mean(parts: list[Estimate | None]) -> Estimate:
        # A name that was never given has no precision to speak of: it counts as 0, and could be anything.
        return intervals.mean([part or Estimate(0.0, 0.0, 1.0) for part in parts])

    return Diagnosis(
        accuracy=share(right, np.ones_like(right)),
        precision=mean([share(right, given == name) for name in names]),
        recall=mean([share(right, truths == name) for name in names]),
        f1=mean([_f1(share(right, (given == name) | (truths == name))) for name in names]),
        called_healthy=share(given == HEALTHY, truths != HEALTHY),
        confusion=_confusion(trials, labels, names),
    )


def conditions(trials: Sequence[Trial]) -> list[str]:
    """Healthy, and then the faults by name."""
    return [HEALTHY, *sorted({trial.truth for trial in trials} - {HEALTHY}, key=lambda name: (name.casefold(), name))]


def _sharer(trials: Sequence[Trial]) -> Callable[[Bools, Bools], Estimate | None]:
    """Gives the share of hits among some trials. Those of one mission are one piece of evidence."""
    missions = np.array([trial.mission for trial in trials])

    def share(hit: Bools, among: Bools) -> Estimate | None:
        return intervals.share(float(hit[among].mean()), len(set(missions[among]))) if among.any() else None

    return share


def _f1(overlap: Estimate | None) -> Estimate | None:
    """F1 from TP / (TP + FP + FN), which is a plain share and so has an interval."""
    return overlap and Estimate(*(2 * part / (1 + part) for part in (overlap.value, overlap.low, overlap.high)))


def _auc(outcomes: Sequence[Outcome]) -> Estimate:
    sides = [[o for o in outcomes if (o.trial.truth == HEALTHY) is healthy] for healthy in (True, False)]
    healthy, faulty = (np.array([outcome.peak or 0.0 for outcome in side]) for side in sides)
    # An AUC varies no more than a share of the smaller side does.
    fewer = min(len({outcome.trial.mission for outcome in side}) for side in sides)
    return intervals.share(auc(healthy, faulty), fewer)


def _false_alarm_rate(outcomes: Sequence[Outcome]) -> Estimate | None:
    healthy = [outcome for outcome in outcomes if outcome.trial.truth == HEALTHY and outcome.seconds]
    if not healthy:
        return None
    _, missions = np.unique([outcome.trial.mission for outcome in healthy], return_inverse=True)
    alarms, seconds = (np.bincount(missions, part) for part in np.array([(o.alarms, o.seconds) for o in healthy]).T)
    return intervals.rate(alarms, seconds / 3600)


def _confusion(trials: Sequence[Trial], given: Sequence[str], usual: list[str]) -> Confusion:
    truths, answers = conditions(trials), [*usual, *(answer for answer in (UNKNOWN, INCONCLUSIVE) if answer in given)]
    tally = Counter(zip((trial.truth for trial in trials), given, strict=True))
    return Confusion(truths, answers, [[tally[truth, answer] for answer in answers] for truth in truths])
