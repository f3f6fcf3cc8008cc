"""A control: how well the first row of a log gives its label away."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from keelwatch.evaluation.folds import Trial
from keelwatch.evaluation.metrics import Diagnosis
from keelwatch.logs.recording import Recording
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats

_LARGEST = 1e30
"""The forest works in single precision."""


def guess(
    train: Sequence[Trial],
    test: Sequence[Trial],
    layout: Layout,
    translated: Callable[[Recording], Recording],
    seed: int,
) -> list[str]:
    """Label the test trials with a random forest that sees only each log's first value in every used channel."""
    known, new = ([_first_row(translated(trial.span.log), layout) for trial in trials] for trials in (train, test))
    names, truths = np.unique([trial.truth for trial in train], return_inverse=True)
    forest = RandomForestClassifier(random_state=seed).fit(known, truths, sample_weight=1 / np.bincount(truths)[truths])
    return [str(name) for name in names[forest.predict(new)]]


def warning(control: Diagnosis) -> str | None:
    """What to tell the user, if the first row does clearly better than chance."""
    chance, recall = 1 / len(control.confusion.truths), control.recall
    if recall.low <= chance or recall.value < chance + (1 - chance) / 4:
        return None
    return (
        f"The first row of each log alone names its condition {recall.value:.0%} of the time, where chance is "
        f"{chance:.0%}. A method may be learning the session (trim, battery, weather) and not the fault, and then "
        "does worse at sea than here. Record healthy and faulty missions in the same sessions, or give each "
        "session a group in the labels file, so that it is held out whole."
    )


def _first_row(log: Recording, layout: Layout) -> Floats:
    row = np.full(len(layout.columns), np.nan)
    for name, column in layout.locate(list(log.channels)).items():
        if len(values := log.channels[name].values):
            row[column] = values[np.isfinite(values).argmax()]
    return row.clip(-_LARGEST, _LARGEST)
