"""Learning to name faults from examples. Everything that is calibrated is calibrated on held-out recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from keelwatch.diagnosis.classifier import Classifier
from keelwatch.diagnosis.features import Features
from keelwatch.diagnosis.namer import Namer, case_ends, softmax
from keelwatch.diagnosis.series import Recipe, Series, learn_recipe
from keelwatch.diagnosis.severity import Gauge, Graded
from keelwatch.diagnosis.view import Alarm, View, describe, strangeness, window_ends
from keelwatch.methods.base import Fitted, Training
from keelwatch.signals.fingerprint import fingerprint
from keelwatch.signals.frames import has_data
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.support.words import duration, listing
from keelwatch.vehicle.roles import Role

_WINDOW_ROWS = (4, 64)
_OPENING_ROWS = (16, 2048)
_OPENING_SHARE = 0.97
_MOST_WINDOWS = 300
"""That train a classifier, shared between the classes. Beside an opening, which does most of the work, a quarter."""
_FOLDS = 5
_LOWEST_THRESHOLD = 0.7
"""A fault must lead health by this much to alarm, however quiet the held-out missions were."""
_KNOWN_SHARE = 0.8
"""Of held-out recordings of known classes, this share is not called unknown."""
_LEAST_STRANGE = (2.0, 8.0)
_UNTRIED_STRANGE = (10.0, 16.0)
"""With one recording of each class, nothing shows how much they vary, so only the far-off are called unknown."""
_CLOSE_SHARE = 0.2
"""Of held-out healthy recordings, this share may lose to a fault whose examples are scarce."""


@dataclass(frozen=True, eq=False)
class _Piece:
    """Rows of one class that are held out together."""

    series: Floats
    label: int
    group: object
    """Pieces of one log stay in one fold."""
    severity: float | None = None
    opens: bool = True
    """Whether it begins with its log's first data."""
    place: tuple[int, int] | None = None
    """For healthy missions: which one, and the row at which the piece begins."""


class _Trial(NamedTuple):
    """A piece, judged while held out."""

    scores: Floats
    label: int
    classifier: Classifier
    windows: Floats


def learn_faults(training: Training) -> tuple[Namer, dict[str, Fitted], list[str]]:
    """What names the faults; its views as detectors, by name, to be calibrated; and notes for the user."""
    recipe, healthy = learn_recipe(training)
    faults = sorted({case.fault for case in training.cases})
    examples = _examples(training, recipe, faults)
    lengths = [len(piece.series) for piece in examples if piece.label]
    rows = int(np.clip(np.median(lengths) // 2, *_WINDOW_ROWS))
    plans = {"windows": (Features(recipe, rows, timed=False), [*_healthy(training, healthy, cut=True), *examples])}
    whole = [piece for piece in (*_healthy(training, healthy, cut=False), *examples) if piece.opens]
    if (rows := _procedure_rows(recipe, whole)) and len({piece.label for piece in whole}) > len(faults):
        plans["opening"] = Features(recipe, rows, timed=True), whole
    views, detectors = {}, {}
    for done, (name, (features, pieces)) in enumerate(plans.items()):
        training.progress("Learning the faults", done / len(plans))
        held_out = [np.full(len(mission), np.nan) for mission in training.healthy]
        views[name] = _learn_view(features, pieces, held_out, _MOST_WINDOWS // len(plans) ** 2)
        # With no healthy recording to hold out, nothing shows how quiet it is, so it names faults but raises no alarm.
        if any((~np.isnan(scores)).any() for scores in held_out):
            detectors[name] = Fitted(views[name], held_out, floor=_LOWEST_THRESHOLD)
    training.progress("Learning the faults", 1.0)
    graded = {case.fault for case in training.cases if case.severity is not None}
    notes, needed = [], 2 * plans["windows"][0].rows
    if brief := [
        fault for i, fault in enumerate(faults, 1) if sum(len(p.series) for p in examples if p.label == i) < needed
    ]:
        notes.append(
            f"The examples of {listing(brief)} are brief beside the others, so it may be called unknown. "
            f"Give {duration(needed * training.layout.step)} or more."
        )
    if lone := [
        fault for fault, gauge in zip(faults, views["windows"].gauges[1:], strict=True) if fault in graded and not gauge
    ]:
        notes.append(
            f"No severity can be estimated for {listing(lone)}: that takes examples of two severities or more."
        )
    return Namer(faults, recipe, views), detectors, notes


def _healthy(training: Training, series: Sequence[Floats], *, cut: bool) -> list[_Piece]:
    """The healthy missions from their first data. With `cut`, they are in blocks if there are too few to hold out."""
    blocks = [(b.mission, b.rows) for fold in training.folds(_FOLDS) for b in fold]
    pieces = []
    for mission, rows in blocks if cut else ((i, slice(0, None)) for i in range(len(series))):
        if (alive := np.flatnonzero(has_data(training.healthy[mission][rows], training.layout))).size:
            first, stop = rows.start + alive[0], rows.start + alive[-1] + 1
            pieces.append(_Piece(series[mission][first:stop], 0, (mission, first), place=(mission, first)))
    return sorted(pieces, key=lambda piece: piece.place or ())


def _examples(training: Training, recipe: Recipe, faults: list[str]) -> list[_Piece]:
    """The examples, and as healthy what came well before them: the same day and vehicle, without the fault."""
    pieces, onsets = [], dict[str, tuple[int, Floats]]()
    for case in training.cases:
        log, series = fingerprint(case.frames), Series(recipe).push(case.frames)
        alive = np.flatnonzero(has_data(case.frames, training.layout))
        time, span = case.frames.time[alive], case.faulty.time
        rows = alive[(time >= span[0]) & (time <= span[-1])]
        label = faults.index(case.fault) + 1
        pieces.append(_Piece(series[rows[0] : rows[-1] + 1], label, log, case.severity, opens=rows[0] == alive[0]))
        if log not in onsets or rows[0] < onsets[log][0]:
            # A marked start is often late, so the later half of the lead-up is not trusted.
            onsets[log] = rows[0], series[alive[0] : (alive[0] + rows[0]) // 2]
    before = [_Piece(series, 0, log, opens=False) for log, (_, series) in onsets.items()]
    return pieces + [piece for piece in before if len(piece.series) >= _WINDOW_ROWS[1]]


def _procedure_rows(recipe: Recipe, pieces: Sequence[_Piece]) -> int:
    """The length of the opening if the recordings repeat one procedure, such as a test dive; otherwise 0."""
    lengths = [len(piece.series) for piece in pieces]
    rows = int(_OPENING_SHARE * np.quantile(lengths, 0.25))
    if not _OPENING_ROWS[0] <= rows <= _OPENING_ROWS[1] or np.median(lengths) > 1.5 * rows:
        return 0
    columns = recipe.layout.having(Role.COMMAND, Role.RESPONSE, Role.ANGLE)
    courses = np.array([piece.series[:rows, columns] for piece in pieces if len(piece.series) >= rows])
    mean, deviation = moments(courses, axis=1)
    units = filled((courses - mean[:, None]) / (deviation[:, None] + 1e-9))
    # The mean correlation between two different recordings, per channel.
    products = (units.sum(axis=0) ** 2 - (units**2).sum(axis=0)).mean(axis=0)
    alike = products / max(len(courses) * (len(courses) - 1), 1)
    return rows if alike.size and np.quantile(alike, 0.8) > 0.5 else 0


def _learn_view(features: Features, pieces: Sequence[_Piece], held_out: list[Floats], most_windows: int) -> View:
    """Fit a view, and write its score of each healthy mission, made while held out, into `held_out`."""
    labels = np.array([piece.label for piece in pieces])
    classes = labels.max() + 1
    table, owner = _samples(features, pieces, np.bincount(labels), most_windows)
    severities = np.array([piece.severity for piece in pieces], dtype=float)[owner]
    known = [(labels[owner] == label) & ~np.isnan(severities) for label in range(classes)]
    graded = np.array([len(set(severities[rows])) > 1 for rows in known])
    # Windows that are not timed differ most in where they were cut.
    alike = ~graded[labels[owner]] & features.timed

    def fit(kept: Bools) -> Classifier:
        rows, examples = kept[owner], np.bincount(labels[kept], minlength=classes)
        return Classifier.fit(table[rows], labels[owner[rows]], examples, features.families, alike[rows])

    groups = list(dict.fromkeys(piece.group for piece in sorted(pieces, key=lambda piece: piece.label)))
    folds = np.array([groups.index(piece.group) for piece in pieces]) % _FOLDS
    trials: list[_Trial] = []
    for fold in np.unique(folds):
        # A fault's only example stays in: without it, health would be held out against nothing.
        out = (folds == fold) & np.isin(labels, labels[folds != fold])
        if not out.any():
            continue
        classifier = fit(~out)
        if (rows := out[owner]).any():
            scores = classifier.scores(table[rows])
            for index in np.unique(owner[rows]):
                own = scores[owner[rows] == index].mean(axis=0)
                trials.append(_Trial(own, labels[index], classifier, table[owner == index]))
        for piece in compress(pieces, out):
            if piece.place and (ends := window_ends(features, len(piece.series))).size:
                mission, first = piece.place
                score, _ = Alarm(features, classes).push(classifier, describe(features, piece.series, ends))
                held_out[mission][first + ends - 1] = score
    windows = Graded(table, filled(severities), owner)
    healthy = windows.where(labels[owner] == 0)
    gauges = [Gauge.fit(windows.where(rows), healthy) if graded[label] else None for label, rows in enumerate(known)]
    boost = _boost(trials, np.bincount(labels))
    trials = [trial._replace(scores=trial.scores + boost) for trial in trials]
    strangest = _strangest(trials, features.lasting, graded)
    return View(features, fit(np.ones(len(pieces), dtype=bool)), boost, _sharpness(trials), strangest, gauges)


def _samples(features: Features, pieces: Sequence[_Piece], counts: Ints, most_windows: int) -> tuple[Floats, Ints]:
    """The features of windows spread over the pieces, and each one's piece. Classes have equal allowances."""
    windows, owners = [], []
    for index, piece in enumerate(pieces):
        ends = case_ends(features, len(piece.series))
        most = min(len(ends), max(2, most_windows // len(counts) // counts[piece.label]))
        for end in ends[np.linspace(0, len(ends) - 1, most, dtype=int)]:
            window = piece.series[end - features.rows : end]
            windows += [window, np.full((features.rows - len(window), window.shape[1]), np.nan)]
            owners.append(index)
    table = describe(features, np.vstack(windows), features.rows * np.arange(1, len(owners) + 1))
    usable = ~np.isnan(table).all(axis=1)
    return table[usable], np.array(owners)[usable]


def _boost(trials: Sequence[_Trial], counts: Ints) -> Floats:
    """Where examples are scarce beside healthy recordings, the border moves towards health, which is better known."""
    leads = [trial.scores[0] - trial.scores[1:].max() for trial in trials if not trial.label]
    scarcity = max(0, 1 - counts[1:].min() / counts[0])
    lead = max(0.0, float(np.quantile(leads, _CLOSE_SHARE))) if leads else 0.0
    boost: Floats = scarcity * lead * (np.arange(len(counts)) > 0)
    return boost


def _sharpness(trials: Sequence[_Trial]) -> float:
    """The one that gives the held-out recordings' true classes the most probability, near 5 if they are few."""
    candidates = np.geomspace(1, 16, 25)
    fits = -2 * np.log(candidates / 5) ** 2
    for scores, label, *_ in trials:
        fits += np.log(softmax(candidates[:, None] * scores)[:, label])
    return float(candidates[fits.argmax()])


def _strangest(trials: Sequence[_Trial], lasting: Ints, graded: Bools) -> Floats:
    if not trials:
        return np.array(_UNTRIED_STRANGE)
    telling, worst = np.transpose(
        [
            strangeness(t.classifier.misfits(t.windows, int(t.scores.argmax()), lasting), t.scores, graded)
            for t in trials
        ]
    )
    return np.maximum([np.quantile(telling, _KNOWN_SHARE), 2 * np.quantile(worst, _KNOWN_SHARE)], _LEAST_STRANGE)
