"""Learning to name faults from examples. Everything that is calibrated is calibrated on held-out recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.diagnosis.classifier import Classifier
from keelwatch.diagnosis.features import Features
from keelwatch.diagnosis.namer import Namer, case_ends, softmax
from keelwatch.diagnosis.series import Recipe, Series, has_data, learn_recipe, moments
from keelwatch.diagnosis.severity import Gauge
from keelwatch.diagnosis.view import Alarm, View, describe, window_ends
from keelwatch.methods.base import Fitted, Training
from keelwatch.signals.fingerprint import fingerprint
from keelwatch.signals.roles import Role
from keelwatch.types import Floats, Ints
from keelwatch.words import listing

_WINDOW_ROWS = (4, 64)
_OPENING_ROWS = (16, 2048)
_OPENING_SHARE = 0.97
_MOST_WINDOWS = 300
"""That train a classifier, shared between the classes."""
_FOLDS = 5
_LOWEST_THRESHOLD = 0.7
"""A fault must lead health by this much to alarm, however quiet the held-out missions were."""
_KNOWN_SHARE = 0.9
"""Of held-out recordings of known classes, this share is not called unknown."""
_LEAST_STRANGE = (2.0, 8.0)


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
        views[name] = _learn_view(features, pieces, held_out)
        # With no healthy recording to hold out, nothing shows how quiet it is, so it names faults but raises no alarm.
        if any((~np.isnan(scores)).any() for scores in held_out):
            detectors[name] = Fitted(views[name], held_out, floor=_LOWEST_THRESHOLD)
    training.progress("Learning the faults", 1.0)
    graded = {case.fault for case in training.cases if case.severity is not None}
    notes = []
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
    units = np.nan_to_num((courses - mean[:, None]) / (deviation[:, None] + 1e-9))
    # The mean correlation between two different recordings, per channel.
    products = (units.sum(axis=0) ** 2 - (units**2).sum(axis=0)).mean(axis=0)
    alike = products / max(len(courses) * (len(courses) - 1), 1)
    return rows if alike.size and np.quantile(alike, 0.8) > 0.5 else 0


def _learn_view(features: Features, pieces: Sequence[_Piece], held_out: list[Floats]) -> View:
    """Fit a view, and write its score of each healthy mission, made while held out, into `held_out`."""
    labels = np.array([piece.label for piece in pieces])
    counts = np.bincount(labels)
    described = _samples(features, pieces, counts)
    owner = np.repeat(np.arange(len(pieces)), [len(part) for part in described])
    table = np.vstack(described)

    def fit(kept: Ints) -> Classifier:
        rows = np.isin(owner, kept)
        return Classifier.fit(table[rows], labels[owner[rows]], np.bincount(labels[kept], minlength=len(counts)))

    groups = list(dict.fromkeys(piece.group for piece in sorted(pieces, key=lambda piece: piece.label)))
    folds = np.array([groups.index(piece.group) % _FOLDS for piece in pieces])
    trials, alarms = [], [Alarm(features, len(counts)) for _ in held_out]
    classifiers = {}
    for fold in np.unique(folds):
        kept = np.flatnonzero(folds != fold)
        if 0 in labels[kept]:
            # A fault's only example stays in: without it, health would be held out against nothing.
            lone = np.flatnonzero(~np.isin(labels, labels[kept]))
            classifiers[fold] = fit(np.union1d(kept, lone)), lone
    for index, piece in enumerate(pieces):
        if folds[index] not in classifiers or index in classifiers[folds[index]][1]:
            continue
        classifier = classifiers[folds[index]][0]
        if len(described[index]):
            scores = classifier.scores(described[index]).mean(axis=0)
            best = int(scores.argmax())
            trials.append((scores, piece.label, classifier.strangeness(described[index], best, scores[best])))
        if piece.place and (ends := window_ends(features, len(piece.series))).size:
            mission, first = piece.place
            windows = described[index] if features.timed else describe(features, piece.series, ends)
            score, _ = alarms[mission].push(classifier, windows)
            held_out[mission][first + ends - 1] = score
    final = fit(np.arange(len(pieces)))
    gauges = [_gauge(final, pieces, label, table, owner) for label in range(len(counts))]
    return View(features, final, _sharpness(trials), _strangest(trials), gauges)


def _samples(features: Features, pieces: Sequence[_Piece], counts: Ints) -> list[Floats]:
    """The features of windows spread over each piece. Each class has an equal allowance, shared by its pieces."""
    described = []
    for piece in pieces:
        ends = case_ends(features, len(piece.series))
        most = max(2, _MOST_WINDOWS // len(counts) // counts[piece.label])
        part = describe(features, piece.series, ends[np.linspace(0, len(ends) - 1, min(most, len(ends)), dtype=int)])
        described.append(part[~np.isnan(part).all(axis=1)])
    return described


def _gauge(classifier: Classifier, pieces: Sequence[_Piece], label: int, table: Floats, owner: Ints) -> Gauge | None:
    severities = np.array([piece.severity if piece.label == label else None for piece in pieces], dtype=float)[owner]
    graded = ~np.isnan(severities)
    if len(np.unique(severities[graded])) < 2:
        return None
    weighing = classifier.weighing
    effects = np.nan_to_num(np.abs(weighing.units(table[graded]) - weighing.units(classifier.means[:1])))
    return Gauge.fit(table[graded], severities[graded], owner[graded], effects @ weighing.weight)


def _sharpness(trials: Sequence[tuple[Floats, int, Floats]]) -> float:
    """The one that gives the held-out recordings' true classes the most probability, near 5 if they are few."""
    candidates = np.geomspace(1, 16, 25)
    fits = -2 * np.log(candidates / 5) ** 2
    for scores, label, _ in trials:
        fits += np.log(softmax(candidates[:, None] * scores)[:, label])
    return float(candidates[fits.argmax()])


def _strangest(trials: Sequence[tuple[Floats, int, Floats]]) -> Floats:
    if not trials:
        return np.array(_LEAST_STRANGE)
    telling, worst = np.array([strangeness for _, _, strangeness in trials]).T
    return np.maximum([np.quantile(telling, _KNOWN_SHARE), 2 * np.quantile(worst, _KNOWN_SHARE)], _LEAST_STRANGE)
