"""The fitted method: LeNet-5 on a trailing window, with the default method beside it as a guard."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from keelwatch.methods import residual
from keelwatch.methods.base import Detector, Scores
from keelwatch.methods.finding import HEALTHY, INCONCLUSIVE, UNKNOWN, Finding
from keelwatch.methods.gan_lenet.images import Painter
from keelwatch.methods.gan_lenet.network import Network, log_odds
from keelwatch.methods.gan_lenet.windows import SIDE, Cutter, Signal
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, Ints, State
from keelwatch.support.words import count

STRIDE = 4
"""An image is judged every so many rows, and its score stands until the next."""
_FARTHEST = 4.0
"""Windows whose statistics lie this many deviations from a fault's examples are not given its name."""


def window_statistics(windows: Floats) -> Floats:
    """Each window's level and log spread in each signal, scaled so that 1 is an ordinary difference."""
    return np.hstack([windows.mean(axis=1), 2 * np.log(windows.std(axis=1) + 0.1)])


@dataclass(frozen=True, eq=False)
class GanLenetDetector:
    """Its score is how far the log-odds of a fault have risen from `usual`, as a share of `rise`."""

    layout: Layout
    signals: Sequence[Signal]
    painter: Painter
    network: Network
    faults: dict[str, Floats]
    """For each of the network's faults: the mean and deviation of its examples' `window_statistics`. Empty if
    they were injected ones."""
    usual: float
    """The median log-odds of the healthy training windows."""
    rise: float
    guard: Detector
    """It also says what was expected of each channel, which an image classifier cannot."""
    guard_weight: float
    """Brings the guard's score to this scale; 0 if the guard may not alarm."""
    record: State
    """The selection, training curves and sample windows, for the report."""

    def scorer(self) -> _Scorer:
        """A fresh scorer for a new mission."""
        return _Scorer(self)

    def standardised(self, windows: Floats) -> Floats:
        """Windows in the signals' units, as z-scores."""
        return (windows - self.painter.mean) / self.painter.deviation

    def logits(self, windows: Floats, picked: Ints) -> Floats:
        """For the `picked` ones among a `Cutter`'s consecutive windows: health first, then each fault."""
        if self.painter.scale != "fixed" or not len(picked):
            return self.network.logits(self.painter.paint(self.standardised(windows[picked])))
        # On the fixed scale a row has the same grey levels in every image, so the images are slices of a tall one.
        rows = np.nan_to_num(np.vstack([windows[0, :-1], windows[:, -1]]))
        return self.network.sliding_logits(self.painter.paint(self.standardised(rows[None]))[0], picked)

    def score(self, logits: Floats) -> Floats:
        """From 0 up, with the threshold near 1."""
        return np.maximum(log_odds(logits) - self.usual, 0) / self.rise

    def diagnose(self, frames: Frames) -> Finding:
        """Average the probabilities over the windows that look faulty, or over all if none does."""
        windows, usable = Cutter(self.layout, self.signals).push(frames) if len(frames) else (np.empty(0), np.empty(0))
        ends = np.flatnonzero(usable)
        if not len(ends):
            return Finding(INCONCLUSIVE, f"It has no unbroken stretch of the {SIDE} rows that one image takes.")
        picked = ends[:: 2 * STRIDE]
        logits, windows = self.logits(windows, picked), windows[picked]
        faulty = self.score(logits) > 1
        chances = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        mean = (chances[faulty] if faulty.any() else chances).mean(axis=0)
        probabilities = dict(zip([HEALTHY, *self.faults], mean.tolist(), strict=False))
        if not faulty.any():
            return Finding(HEALTHY, f"LeNet-5 saw no fault in {count(len(windows), 'image')}.", probabilities)
        seen = f"LeNet-5 saw a fault in {np.count_nonzero(faulty):,} of {count(len(windows), 'image')}"
        if not self.faults:
            return Finding(UNKNOWN, f"{seen}. It learned from injected faults, and can name none.", probabilities)
        name = max(self.faults, key=probabilities.__getitem__)
        middle, deviation = self.faults[name]
        distance = np.abs(window_statistics(self.standardised(windows[faulty])) - middle) / np.maximum(deviation, 1)
        if np.median(distance.max(axis=1)) > _FARTHEST:
            return Finding(
                UNKNOWN, f"{seen}, but they are far from the examples of the nearest, {name}.", probabilities
            )
        return Finding(name, f"{seen}, most like {name}.", probabilities)

    @cached_property
    def shown(self) -> Floats:
        """1 for each of the layout's columns that is in the images, and otherwise 0."""
        return np.isin(np.arange(len(self.layout.columns)), [signal.column for signal in self.signals]).astype(float)

    def state(self) -> State:
        """For the model file."""
        return {
            "signals": list(map(asdict, self.signals)),
            "painter": asdict(self.painter),
            "network": asdict(self.network),
            "guard": self.guard.state(),
            **{name: getattr(self, name) for name in ("faults", "usual", "rise", "guard_weight", "record")},
        }


def restore(state: State, layout: Layout) -> GanLenetDetector:
    """The inverse of `GanLenetDetector.state`."""
    built: State = {
        "signals": [Signal(**signal) for signal in state["signals"]],
        "painter": Painter(**state["painter"]),
        "network": Network(**state["network"]),
        "guard": residual.restore(state["guard"], layout),
    }
    return GanLenetDetector(layout, **state | built)


class ImageScorer:
    """The network's part of the score."""

    def __init__(self, detector: GanLenetDetector) -> None:
        self._detector = detector
        self._cutter = Cutter(detector.layout, detector.signals)
        self._usable_rows, self._last = 0, np.nan

    def push(self, frames: Frames) -> Floats:
        """Shape (rows,); NaN where there is no usable window."""
        windows, usable = self._cutter.push(frames)
        rows = np.flatnonzero(usable)
        due = (self._usable_rows + np.arange(len(rows))) % STRIDE == 0
        scores = np.append(self._last, self._detector.score(self._detector.logits(windows, rows[due])))
        self._usable_rows, self._last = self._usable_rows + len(rows), scores[-1]
        score = np.full(len(frames), np.nan)
        score[rows] = scores[np.cumsum(due)]
        return score


class _Scorer:
    def __init__(self, detector: GanLenetDetector) -> None:
        self._detector = detector
        self._images, self._guard = ImageScorer(detector), detector.guard.scorer()

    def push(self, frames: Frames) -> Scores:
        pattern, guard, weight = self._images.push(frames), self._guard.push(frames), self._detector.guard_weight
        score = np.fmax(pattern, weight * guard.score) if weight else pattern
        return Scores(score, {}, details=lambda: self._by_channel(score, pattern, guard.detailed()))

    def _by_channel(self, score: Floats, pattern: Floats, guard: Scores) -> Scores:
        """The network judges an image as a whole. Its score is laid on the channels in it by how far each departs."""
        departure = np.maximum.reduce(list(guard.evidence.values()), initial=1e-9) * self._detector.shown
        evidence = {"pattern": departure * (np.nan_to_num(pattern) / departure.max(axis=1))[:, None]}
        if weight := self._detector.guard_weight:
            evidence |= {kind: weight * part for kind, part in guard.evidence.items()}
        return Scores(score, evidence, guard.expected, guard.deviation)
