"""Learning to name faults from examples. Everything that is calibrated is calibrated on held-out recordings."""

from collections.abc import Sequence

import numpy as np

from keelwatch.diagnosis.calibration import Trial, class_offsets, novelty_limits, temperature
from keelwatch.diagnosis.classifier import Classifier
from keelwatch.diagnosis.features import Features
from keelwatch.diagnosis.namer import Namer
from keelwatch.diagnosis.novelty import distances
from keelwatch.diagnosis.segments import Segment, example_segments, healthy_segments, opening_rows, sample_windows
from keelwatch.diagnosis.series import fit_baseline
from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.diagnosis.severity import GradedWindows, SeverityModel
from keelwatch.diagnosis.view import AlarmScore, View
from keelwatch.methods.base import Fitted, Training
from keelwatch.signals.folds import Block, deal
from keelwatch.signals.moments import filled
from keelwatch.support.types import Bools, Floats
from keelwatch.support.words import duration, listing

_SHORTEST_WINDOW = 4


def learn_faults(
    training: Training, settings: DiagnosisSettings | None = None
) -> tuple[Namer, dict[str, Fitted], list[str]]:
    """What names the faults; its views as detectors, by name, to be calibrated; and notes for the user."""
    settings = settings or DiagnosisSettings()
    faults = sorted({case.fault for case in training.cases})
    plans = plan_views(training, faults, settings)
    views, detectors = {}, {}
    for done, (name, (features, segments)) in enumerate(plans.items()):
        training.progress("Learning the faults", done / len(plans))
        # Beside an opening, which does most of the work, a quarter of the windows are enough.
        learner = ViewLearner(features, segments, settings.training_windows // len(plans) ** 2, settings)
        views[name] = learner.view()
        held_out = learner.alarm_scores([len(mission) for mission in training.healthy])
        # With no healthy recording to hold out, nothing shows how quiet it is, so it names faults but raises no alarm.
        if any((~np.isnan(scores)).any() for scores in held_out):
            detectors[name] = Fitted(views[name], held_out, floor=settings.lowest_threshold)
    training.progress("Learning the faults", 1.0)
    return Namer(faults, views), detectors, _notes(training, faults, views["windows"], plans["windows"][1])


def plan_views(
    training: Training, faults: list[str], settings: DiagnosisSettings
) -> dict[str, tuple[Features, list[Segment]]]:
    """The features and the segments of each view that these logs allow."""
    baseline, healthy = fit_baseline(training, settings.folds)
    examples = example_segments(training, baseline, faults, settings.longest_window)
    usual_rows = np.median([len(segment.series) for segment in examples if segment.label])
    rows = int(np.clip(usual_rows // 2, _SHORTEST_WINDOW, settings.longest_window))
    blocks = [block for fold in training.folds(settings.folds) for block in fold]
    plans = {"windows": (Features(baseline, rows, timed=False), healthy_segments(training, healthy, blocks) + examples)}

    whole = healthy_segments(training, healthy, [Block(mission, slice(0, None)) for mission in range(len(healthy))])
    whole += [segment for segment in examples if segment.opens]
    if (rows := opening_rows(training.layout, whole)) and len({segment.label for segment in whole}) > len(faults):
        plans["opening"] = Features(baseline, rows, timed=True), whole
    return plans


class ViewLearner:
    """Cross-validates a classifier on some segments, and makes a view of it."""

    def __init__(
        self, features: Features, segments: Sequence[Segment], most_windows: int, settings: DiagnosisSettings
    ) -> None:
        self._features, self._segments, self._settings = features, segments, settings
        self._labels = np.array([segment.label for segment in segments])
        self._counts = np.bincount(self._labels)
        self._table, self._owner = sample_windows(features, segments, most_windows)
        severities = np.array([segment.severity for segment in segments], dtype=float)[self._owner]
        self._windows = GradedWindows(self._table, filled(severities), self._owner)
        self._rated = [(self._labels[self._owner] == c) & ~np.isnan(severities) for c in range(len(self._counts))]
        self._graded = np.array([len(set(severities[rows])) > 1 for rows in self._rated])
        self._unseen_by = self._cross_validate()

    def view(self) -> View:
        """The classifier of all the segments, calibrated."""
        settings, trials = self._settings, []
        for index, classifier in self._unseen_by.items():
            if len(windows := self._table[self._owner == index]):
                trials.append(Trial(self._labels[index], classifier, windows, classifier.scores(windows).mean(axis=0)))
        offsets = class_offsets(trials, self._counts, settings)
        trials = [trial._replace(scores=trial.scores + offsets) for trial in trials]
        held_out = [
            distances(t.classifier, self._features, t.windows, scores=t.scores, graded=self._graded, settings=settings)
            for t in trials
        ]
        healthy = self._windows.where(self._labels[self._owner] == 0)
        severities = [
            SeverityModel.fit(self._windows.where(rows), healthy, settings) if is_graded else None
            for rows, is_graded in zip(self._rated, self._graded, strict=True)
        ]
        classifier, limits = self._fit(np.ones(len(self._labels), dtype=bool)), novelty_limits(held_out, settings)
        return View(settings, self._features, classifier, offsets, temperature(trials), limits, severities)

    def alarm_scores(self, lengths: Sequence[int]) -> list[Floats]:
        """For healthy missions of these lengths: the held-out score at the end of each window, and elsewhere NaN."""
        scores = [np.full(length, np.nan) for length in lengths]
        for index, classifier in self._unseen_by.items():
            segment = self._segments[index]
            if segment.place and (ends := self._features.window_ends(len(segment.series))).size:
                mission, first = segment.place
                alarm = AlarmScore(self._features, classifier, self._settings)
                scores[mission][first + ends - 1], _ = alarm.push(self._features.describe(segment.series, ends))
        return scores

    def _cross_validate(self) -> dict[int, Classifier]:
        """For each segment that can be held out, a classifier that has not seen it."""
        groups = list(dict.fromkeys(self._segments[index].group for index in np.argsort(self._labels, kind="stable")))
        unseen_by: dict[int, Classifier] = {}
        for fold in deal(groups, self._settings.folds):
            out = np.array([segment.group in fold for segment in self._segments])
            # A fault's only example stays in: without it, health would be held out against nothing.
            out &= np.isin(self._labels, self._labels[~out])
            if out.any():
                unseen_by |= dict.fromkeys(np.flatnonzero(out).tolist(), self._fit(~out))
        return unseen_by

    def _fit(self, kept: Bools) -> Classifier:
        rows = kept[self._owner]
        labels = self._labels[self._owner[rows]]
        return Classifier.fit(
            self._table[rows],
            labels,
            examples=np.bincount(self._labels[kept], minlength=len(self._counts)),
            families=self._features.families,
            # Windows that are not timed differ most in where they were cut, and graded ones in their severity.
            comparable=~self._graded[labels] & self._features.timed,
            settings=self._settings,
        )


def _notes(training: Training, faults: list[str], view: View, segments: Sequence[Segment]) -> list[str]:
    notes, needed = [], 2 * view.features.rows
    rows = np.bincount([segment.label for segment in segments], [len(segment.series) for segment in segments])
    if brief := [fault for fault, total in zip(faults, rows[1:], strict=True) if total < needed]:
        notes.append(
            f"The examples of {listing(brief)} are brief beside the others, so it may be called unknown. "
            f"Give {duration(needed * training.layout.step)} or more."
        )
    rated = {case.fault for case in training.cases if case.severity is not None}
    if lone := [
        fault for fault, model in zip(faults, view.severities[1:], strict=True) if fault in rated and not model
    ]:
        notes.append(
            f"No severity can be estimated for {listing(lone)}: that takes examples of two severities or more."
        )
    return notes
