"""Stages 3 to 5 together: from real windows of the selected signals to synthetic ones."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from keelwatch.logs.recording import Channel, Recording
from keelwatch.methods.finding import HEALTHY
from keelwatch.methods.gan_lenet.images import Painter, from_images, to_images
from keelwatch.methods.gan_lenet.refiner import Refiner
from keelwatch.methods.gan_lenet.rough import RoughMaker
from keelwatch.methods.gan_lenet.trainer import Trainer
from keelwatch.methods.gan_lenet.windows import SIDE, Windows
from keelwatch.simulate.injection import inject
from keelwatch.support.types import Floats, Ints

_SHAPE_LIMIT = 3.0
"""White in an image of shapes, in standard deviations of the window."""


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
        real = real.holding({HEALTHY: real.healthy, "injected": injected_faults(real.healthy, rng)})
    painter, signals = Painter(settings.scale, real.mean, real.deviation), len(real.signals)
    autoencoder, each = RoughMaker(real.healthy, trainer), max(settings.samples // len(real.classes), 10)
    refiners = _Refiners(trainer, signals if settings.scale == "fixed" else SIDE)
    rough, made, images = {}, {}, {}
    for name, windows in real.classes.items():
        rough[name] = autoencoder.make(each, faulty=name != HEALTHY)
        partners = _drawn(windows, each, rng)
        if settings.source == "real":
            made[name] = partners
        elif settings.source == "rough":
            made[name] = rough[name]
        elif settings.anchor:
            made[name] = from_images(refiners.refine(name, _shape_images(rough[name]), _shape_images(windows)), signals)
        else:
            images[name] = refiners.refine(name, painter.paint(rough[name]), painter.paint(windows))
            made[name] = painter.read(images[name], like=partners)
        made[name] = _varied(name, made[name], partners, real, trainer)
        if name not in images:
            images[name] = painter.paint(made[name])
    return Synthesis(real, real.holding(rough), real.holding(made), images, refiners.curves, notes)


def training_images(synthesis: Synthesis, trainer: Trainer) -> list[Ints]:
    """LeNet-5's images of each class: the synthetic ones, with a `real_share` replaced and a `swap` reshaped.

    Without these, the network tells the classes apart by the artefacts of their refiners, or learns the few examples
    by heart, and then alarms on real healthy windows.
    """
    settings, real, rng = trainer.settings, synthesis.real, trainer.rng
    if not settings.real_share and not settings.swap:
        return list(synthesis.images.values())
    classes = []
    for name, made in synthesis.made.classes.items():
        drawn = _drawn(real.classes[name], round(settings.real_share * len(made)), rng)
        classes.append(rng.permutation(np.vstack([made[len(drawn) :], _varied(name, drawn, drawn, real, trainer)])))
    every_class = np.vstack(classes)
    for windows in classes:
        swapped = rng.random(len(windows)) < settings.swap
        shapes, own = _shapes(_drawn(every_class, int(swapped.sum()), rng)), windows[swapped]
        windows[swapped] = shapes * own.std(axis=1, keepdims=True) + own.mean(axis=1, keepdims=True)
    return list(map(Painter(settings.scale, real.mean, real.deviation).paint, classes))


def _drawn(windows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """So many windows at random, each as often as any other."""
    return windows[np.resize(rng.permutation(len(windows)), count)]


def _varied(name: str, windows: Floats, partners: Floats, real: Windows, trainer: Trainer) -> Floats:
    """A class's windows, `anchored` if the settings say so."""
    settings = trainer.settings
    if not settings.anchor:
        return windows
    mildest = 1.0 if name == HEALTHY else settings.mildest
    return anchored(windows, partners, real.healthy, trainer.rng, mildest=mildest, wander=settings.wander)


class _Refiners:
    """Trains the refiner of each class in turn, health first, and keeps their curves."""

    def __init__(self, trainer: Trainer, signals: int) -> None:
        self._trainer, self._signals = trainer, signals
        self._healthy: Refiner | None = None
        self.curves: dict[str, dict[str, Floats]] = {}

    def refine(self, name: str, rough: Ints, real: Ints) -> Ints:
        settings = self._trainer.settings
        refiner = self._healthy.copy() if self._healthy else Refiner(self._trainer, self._signals)
        steps = settings.gan_steps if name == HEALTHY else settings.fault_gan_steps
        images, self.curves[name] = refiner.refine(rough, real, name=name, steps=steps)
        if name == HEALTHY and settings.transfer:
            self._healthy = refiner
        return images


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


def injected_faults(healthy: Floats, rng: np.random.Generator) -> Floats:
    """Healthy windows of z-scores, each with a bias, a drift or noise of several deviations in one signal."""
    time = np.arange(SIDE, dtype=float)
    faulty = _drawn(healthy, 1024, rng)
    for seed, window in enumerate(faulty):
        signal, kind = rng.integers(window.shape[1]), str(rng.choice(["bias", "drift", "noise"]))
        size = rng.uniform(2, 4) if kind == "noise" else rng.uniform(4, 8) * rng.choice([-1, 1])
        log = Recording({"signal": Channel(time, window[:, signal])})
        window[:, signal] = inject(log, "signal", kind, size=size, seed=seed).channels["signal"].values
    return faulty


def _shape_images(windows: Floats) -> Ints:
    return to_images(_shapes(windows), -_SHAPE_LIMIT, _SHAPE_LIMIT)


def _shapes(windows: Floats) -> Floats:
    shapes: Floats = (windows - windows.mean(axis=1, keepdims=True)) / (windows.std(axis=1, keepdims=True) + 1e-4)
    return shapes
