"""The six stages in order, and the held-out scores that set the threshold."""

from dataclasses import replace

import numpy as np

from keelwatch.errors import FitError
from keelwatch.methods import residual
from keelwatch.methods.base import Block, Fitted, Training
from keelwatch.methods.gan_lenet.detector import GanLenetDetector, ImageScorer, traits
from keelwatch.methods.gan_lenet.images import Painter
from keelwatch.methods.gan_lenet.lenet import train_lenet
from keelwatch.methods.gan_lenet.network import log_odds
from keelwatch.methods.gan_lenet.selection import select
from keelwatch.methods.gan_lenet.settings import Settings
from keelwatch.methods.gan_lenet.synthesis import Synthesis, synthesise
from keelwatch.methods.gan_lenet.trainer import Trainer
from keelwatch.methods.gan_lenet.windows import Cutter, gather, too_short
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Floats, State
from keelwatch.support.words import listing

_GUARD_MARGIN = 1.5
"""The guard alarms this far above its own healthy peak, which leaves the false-alarm budget to the network."""
_BLIND = 0.1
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

    selection = select(windows, trainer)
    synthesis = synthesise(windows.only(selection.indices), trainer)
    real = synthesis.real
    painter = Painter(settings.scale, real.mean, real.deviation)
    images = [painter.paint(part) for part in real.classes.values()]
    network, curves = train_lenet(list(synthesis.images.values()), trainer, real=images)

    healthy, *faulty = (log_odds(network.logits(part)) for part in images)
    usual = min(float(np.median(healthy)), -1.0)
    examples = {name: traits(part) for name, part in real.faults.items() if training.cases}
    detector = GanLenetDetector(
        layout=layout,
        signals=real.signals,
        painter=painter,
        network=network,
        faults={name: np.array([part.mean(axis=0), part.std(axis=0)]) for name, part in examples.items()},
        usual=usual,
        rise=-usual,
        guard=guard.detector,
        guard_weight=0.0,
        record={"selection": selection.to_dict(), "lenet": curves, **_record(synthesis, painter)},
    )
    scores = [_scores(detector, frames) for frames in unseen]
    # So far 1 is even odds. It moves up to the highest healthy score, so that the guard can share the scale.
    # Where the examples lie far beyond even odds, the room is spent on days that training did not show.
    room = min(min(np.median(odds - usual) / 2, np.quantile(odds - usual, 0.01)) for odds in faulty) * bool(examples)
    highest = max(-usual, healthy.max() - usual, room) / -usual if settings.calibrate else 1.0
    top = max(highest, np.nanmax(np.concatenate(scores))) if settings.calibrate else 1.0
    guard_peak = np.fmax.reduce(np.concatenate(guard.held_out), initial=guard.floor)
    weight = float(1 / (_GUARD_MARGIN * guard_peak)) if settings.guard else 0.0
    detector = replace(detector, rise=float(-usual * top), guard_weight=weight)
    held_out = [np.full(len(mission), np.nan) for mission in training.healthy]
    for block, score in zip(held, scores, strict=True):
        guarded = weight * guard.held_out[block.mission][block.rows] if weight else np.nan
        held_out[block.mission][block.rows] = np.fmax(score / top, guarded)

    notes = [f"LeNet-5 watches {listing(selection.channels)}.", *selection.notes, *synthesis.notes]
    found = {name: np.mean(odds > usual + detector.rise) for name, odds in zip(real.faults, faulty, strict=True)}
    weak, blind = {name: f"{share:.0%} of the windows of {name}" for name, share in found.items() if share < 0.8}, None
    if any(found[name] < _BLIND for name in examples):
        blind = (
            f"LeNet-5 finds only {listing(weak.values())} that it was given, so the model can call no log healthy. "
            "Check the examples' spans, or use the default method."
        )
    elif weak:
        notes.append(f"LeNet-5 finds only {listing(weak.values())} that it was given.")
    if not settings.guard:
        notes.append("The guard is off, so a fault that is unlike the examples may be called healthy.")
    floor = max(highest / top, weight * _GUARD_MARGIN * guard.floor, weight * guard_peak)
    return Fitted(detector, held_out, None if settings.calibrate else 1.0, float(floor), notes, blind=blind)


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
