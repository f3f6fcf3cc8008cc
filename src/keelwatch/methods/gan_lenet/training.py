"""The six stages in order, and the held-out scores that set the threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keelwatch.errors import FitError
from keelwatch.methods import residual
from keelwatch.methods.base import Fitted, Training
from keelwatch.methods.gan_lenet.detector import GanLenetDetector, ImageScorer, window_statistics
from keelwatch.methods.gan_lenet.images import Painter
from keelwatch.methods.gan_lenet.lenet import train_lenet
from keelwatch.methods.gan_lenet.network import log_odds
from keelwatch.methods.gan_lenet.residuals import with_residuals
from keelwatch.methods.gan_lenet.selection import select
from keelwatch.methods.gan_lenet.settings import Settings
from keelwatch.methods.gan_lenet.synthesis import Synthesis, synthesise, training_images
from keelwatch.methods.gan_lenet.trainer import Trainer
from keelwatch.methods.gan_lenet.windows import Cutter, gather, too_short
from keelwatch.signals.folds import Block
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Floats, State
from keelwatch.support.words import listing

_GUARD_MARGIN = 1.5
"""The guard alarms this far above its own healthy peak, which leaves the false-alarm budget to the network."""
_TOWARDS_EXAMPLES = 0.75
"""The threshold may lie this share of the way from the healthy median to a fault's, in log-odds."""
_POOR_RECALL = 0.8
_NO_RECALL = 0.1
"""A network that finds less than this share of a fault's own examples has not learned it."""
_SAMPLES_KEPT = 4


def train(training: Training) -> Fitted:
    """Learn from most of the healthy data and all the examples, and score the healthy data that was left out."""
    settings, layout = Settings.of(training), training.layout
    trainer = Trainer(settings, seed=training.seed, progress=training.progress)
    seen, held = _split(training)
    windows = gather(layout, seen, training.cases)
    unseen = [training.healthy[block.mission][block.rows] for block in held]
    if not any(Cutter(layout, windows.signals).push(frames)[1].any() for frames in unseen):
        raise FitError(f"The part of the healthy logs that sets the threshold has no {too_short(layout)}")
    guard = residual.fit(replace(training, cases=(), options={}))

    trainer.expect(settings.cost(len(windows.faults)))
    windows = with_residuals(windows) if settings.residuals else windows
    selection = select(windows, trainer)
    synthesis = synthesise(windows.only(selection.indices), trainer)
    real = synthesis.real
    painter = Painter(settings.scale, real.mean, real.deviation)
    images = [painter.paint(part) for part in real.classes.values()]
    network, curves = train_lenet(training_images(synthesis, trainer), trainer, real=images)

    healthy, *faulty = (log_odds(network.logits(part)) for part in images)
    usual = min(float(np.median(healthy)), -1.0)
    examples = {name: window_statistics(part) for name, part in real.faults.items() if training.cases}
    # Until the threshold is known, a score is the rise in log-odds itself.
    detector = GanLenetDetector(
        layout=layout,
        signals=real.signals,
        painter=painter,
        network=network,
        faults={name: np.array([part.mean(axis=0), part.std(axis=0)]) for name, part in examples.items()},
        usual=usual,
        rise=1.0,
        guard=guard.detector,
        guard_weight=0.0,
        record={"selection": selection.to_dict(), "lenet": curves, **_record(synthesis, painter)},
    )
    rises = [_scores(detector, frames) for frames in unseen]
    least_rise = rise = -usual
    if settings.calibrate:
        least_rise = _lowest_threshold(healthy, faulty if examples else [], usual) - usual
        # A score of 1 is then the highest healthy one, so that the guard can share the scale.
        rise = float(np.fmax.reduce(np.concatenate(rises), initial=least_rise))
    guard_peak = np.fmax.reduce(np.concatenate(guard.held_out), initial=guard.floor)
    weight = float(1 / (_GUARD_MARGIN * guard_peak)) if settings.guard else 0.0
    held_out = [np.full(len(mission), np.nan) for mission in training.healthy]
    for block, block_rises in zip(held, rises, strict=True):
        guarded = weight * guard.held_out[block.mission][block.rows] if weight else np.nan
        held_out[block.mission][block.rows] = np.fmax(block_rises / rise, guarded)
    floor = float(max(least_rise / rise, weight * _GUARD_MARGIN * guard.floor, weight * guard_peak))

    notes = [f"LeNet-5 watches {listing(selection.channels)}.", *selection.notes, *synthesis.notes]
    recalls = {name: float(np.mean(odds > usual + rise)) for name, odds in zip(real.faults, faulty, strict=True)}
    poor = [f"{recall:.0%} of the windows of {name}" for name, recall in recalls.items() if recall < _POOR_RECALL]
    blind = None
    if any(recalls[name] < _NO_RECALL for name in examples):
        blind = (
            f"LeNet-5 finds only {listing(poor)} that it was given, so the model can call no log healthy. "
            "Check the examples' spans, or use the default method."
        )
    elif poor:
        notes.append(f"LeNet-5 finds only {listing(poor)} that it was given.")
    if not settings.guard:
        notes.append("The guard is off, so a fault that is unlike the examples may be called healthy.")
    detector = replace(detector, rise=rise, guard_weight=weight)
    return Fitted(detector, held_out, None if settings.calibrate else 1.0, floor, notes, blind=blind)


def _lowest_threshold(healthy: Floats, faulty: Sequence[Floats], usual: float) -> float:
    """In log-odds: above even odds and every healthy training window.

    Where the examples lie far beyond both, it moves towards them, for so long as 99% of each fault's still pass it.
    That margin allows for operating conditions which the healthy logs did not show.
    """
    towards = [min(usual + _TOWARDS_EXAMPLES * (np.median(odds) - usual), np.quantile(odds, 0.01)) for odds in faulty]
    return float(max(0.0, healthy.max(), min(towards, default=0.0)))


def _split(training: Training) -> tuple[list[Frames], list[Block]]:
    """The healthy stretches to learn from, and about a quarter of the healthy data that no stage sees."""
    held = training.folds(4)[2]
    seen = []
    for index, mission in enumerate(training.healthy):
        edges = [0, *(edge for b in held if b.mission == index for edge in (b.rows.start, b.rows.stop)), len(mission)]
        seen += [mission[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True) if last > first]
    return seen, held


def _scores(detector: GanLenetDetector, frames: Frames) -> Floats:
    scorer = ImageScorer(detector)
    return np.concatenate([scorer.push(piece) for piece in frames.pieces(4096)])


def _record(synthesis: Synthesis, painter: Painter) -> State:
    """A few windows of each class at each stage, in the signals' units and as images, and the refiners' curves."""
    samples = []
    for name in synthesis.real.classes:
        for stage, windows in ("real", synthesis.real), ("rough", synthesis.rough), ("refined", synthesis.made):
            picks = np.linspace(0, len(windows.classes[name]) - 1, _SAMPLES_KEPT).astype(int)
            images = synthesis.images[name] if stage == "refined" else painter.paint(windows.classes[name])
            samples.append(
                {"label": name, "stage": stage, "values": windows.in_units(name)[picks], "images": images[picks]}
            )
    return {"samples": samples, "refiners": synthesis.curves}
