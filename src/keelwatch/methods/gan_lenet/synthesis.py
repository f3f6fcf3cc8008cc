"""Stages 3 to 5 together: from real windows of the selected signals to synthetic ones."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from keelwatch.logs.recording import Channel, Recording
from keelwatch.methods.finding import HEALTHY
from keelwatch.methods.gan_lenet.images import Painter, from_images, to_images
from keelwatch.methods.gan_lenet.refiner import refine
from keelwatch.methods.gan_lenet.rough import RoughMaker
from keelwatch.methods.gan_lenet.trainer import Trainer
from keelwatch.methods.gan_lenet.windows import SIDE, Windows
from keelwatch.simulate.injection import inject
from keelwatch.support.types import Floats, Ints

_SHAPE_LIMIT = 3.0


@dataclass(frozen=True, eq=False)
class Synthesis:
    """Each class's windows at each stage."""

    real: Windows
    rough: Windows
    made: Windows
    images: dict[str, Ints]
    """`made`, as LeNet-5 is shown it."""
    curves: dict[str, dict[str, Floats]]
    """Each refiner's losses by step."""
    notes: list[str]

    def table(self) -> pl.DataFrame:
        """The synthetic windows in the signals' units, 32 rows each, every row marked as synthetic."""
        values = np.concatenate([self.made.in_units(name) for name in self.made.classes])
        labels = [name for name, windows in self.made.classes.items() for _ in windows]
        marks = {
            "synthetic": np.ones(len(labels) * SIDE, dtype=bool),
            "label": np.repeat(labels, SIDE),
            "window": np.arange(len(labels)).repeat(SIDE),
            "time": np.tile(np.arange(SIDE) * self.made.step, len(labels)).round(9),
        }
        headers = [f"{s.name} [{s.unit}]" if s.unit else s.name for s in self.made.signals]
        headers = [f"{header} (channel)" if header in marks else header for header in headers]
        return pl.DataFrame(marks | dict(zip(headers, values.reshape(-1, len(headers)).T, strict=True)))


def synthesise(real: Windows, trainer: Trainer) -> Synthesis:
    """Make `samples` synthetic windows, shared equally between health and each fault, or else injected ones."""
    settings, rng = trainer.settings, trainer.rng
    notes = []
    if not real.faults:
        notes.append("There was no example of a fault, so bias, drift and noise injected into healthy data stood in.")
        real = real.holding({HEALTHY: real.healthy, "injected": stand_ins(real.healthy, rng)})
    painter, signals = Painter(settings.scale, real.mean, real.deviation), len(real.signals)
    maker, each = RoughMaker(real.healthy, trainer), max(settings.samples // len(real.classes), 10)
    rough, made, images, curves = {}, {}, {}, {}
    for name, windows in real.classes.items():
        rough[name] = maker.make(each, faulty=name != HEALTHY)
        partners = windows[np.resize(rng.permutation(len(windows)), each)]
        if settings.source == "real":
            made[name] = partners
        elif settings.source == "rough":
            made[name] = rough[name]
        elif settings.anchor:
            shapes = (to_images(_shapes(part), -_SHAPE_LIMIT, _SHAPE_LIMIT) for part in (rough[name], windows))
            refined, curves[name] = refine(next(shapes), next(shapes), trainer, name=name, signals=signals)
            made[name] = from_images(refined, signals)
        else:
            tied = signals if settings.scale == "fixed" else SIDE
            pair = painter.paint(rough[name]), painter.paint(windows)
            images[name], curves[name] = refine(*pair, trainer, name=name, signals=tied)
            made[name] = painter.read(images[name], like=partners)
        if settings.anchor:
            mildest = 1.0 if name == HEALTHY else settings.mildest
            made[name] = anchored(made[name], partners, real.healthy, rng, mildest=mildest, wander=settings.wander)
        if name not in images:
            images[name] = painter.paint(made[name])
    return Synthesis(real, real.holding(rough), real.holding(made), images, curves, notes)


def anchored(
    windows: Floats, partners: Floats, healthy: Floats, rng: np.random.Generator, *, mildest: float, wander: float
) -> Floats:
    """Each window's shape, at the level and spread that its real partner has in each signal, and then varied.

    A few examples show a fault at one size and one operating point. So level and spread are drawn towards those of
    a healthy window, and the level then moves along a direction in which healthy levels differ.
    """
    size = rng.uniform(mildest, 1, (len(windows), 1, 1))
    towards, start, end = healthy[rng.integers(len(healthy), size=(3, len(windows)))]
    level = (size * partners + (1 - size) * towards + wander * (end - start)).mean(axis=1, keepdims=True)
    spread = size * partners.std(axis=1, keepdims=True) + (1 - size) * towards.std(axis=1, keepdims=True)
    moved: Floats = _shapes(windows) * spread + level
    return moved


def stand_ins(healthy: Floats, rng: np.random.Generator) -> Floats:
    """Healthy windows of z-scores, each with a bias, a drift or noise of several deviations in one signal."""
    time = np.arange(SIDE, dtype=float)
    faulty = healthy[np.resize(rng.permutation(len(healthy)), 1024)]
    for seed, window in enumerate(faulty):
        signal, kind = rng.integers(window.shape[1]), str(rng.choice(["bias", "drift", "noise"]))
        size = rng.uniform(2, 4) if kind == "noise" else rng.uniform(4, 8) * rng.choice([-1, 1])
        log = Recording({"signal": Channel(time, window[:, signal])})
        window[:, signal] = inject(log, "signal", kind, size=size, seed=seed).channels["signal"].values
    return faulty


def _shapes(windows: Floats) -> Floats:
    shapes: Floats = (windows - windows.mean(axis=1, keepdims=True)) / (windows.std(axis=1, keepdims=True) + 1e-4)
    return shapes
