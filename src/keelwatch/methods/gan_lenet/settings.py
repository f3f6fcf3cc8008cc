"""The method's options, and its two presets."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

from keelwatch.errors import UsageError
from keelwatch.methods.base import Training

SMALL_STEP_COST = 0.6
"""The cost of a step of an autoencoder or of fine-tuning, as in `Settings.gan_step_cost`."""


@dataclass(frozen=True)
class Settings:
    """The default preset. Each field is also an option of `fit`."""

    group_size: int = 10
    """The paper's delta."""
    signed: bool = False
    """Take eq. 1 as printed, where opposite channels are the farthest apart."""
    loosest: float = 0.5
    """A group joined at a greater correlation distance is split, whatever its size."""
    mu: float = 1.0
    gamma: float = 0.95
    rmse: str = "window"
    """"window": over 32 rows, with 1 at the healthy 99th percentile. "row": eq. 5 on z-scores."""
    residuals: bool = True
    """Where no group shows a fault, also try what the other channels leave unexplained in each."""
    scale: str = "fixed"
    """"fixed": z-scores, clipped at 6. "image-z": eq. 11 on z-scores. "image": eq. 11 on the channels' own units."""
    autoencoder_steps: int = 500
    code_noise: float = 2.0
    """In standard deviations of the code."""
    samples: int = 2448
    """Synthetic images, over all classes."""
    source: str = "refined"
    """What LeNet-5 learns from. "rough" and "real" are for ablations."""
    real_share: float = 0.5
    """The share of LeNet-5's training images that are real windows."""
    swap: float = 0.5
    """The share of those images that keep their level and spread, and take a shape from any class."""
    anchor: bool = True
    """Refiners make only a window's shape; its level and spread are drawn from the real ones."""
    wander: float = 0.5
    """Anchored windows of every class move by this share of the difference between two healthy levels."""
    mildest: float = 0.5
    """Anchored faults range from this share of an example's size up to all of it."""
    gan_optimizer: str = "adam"
    gan_rate: float = 2e-4
    gan_batch: int = 16
    gan_steps: int = 150
    transfer: float = 0.5
    """A fault's refiner starts from the healthy one, and trains for this share of `gan_steps`. 0 starts afresh."""
    similarity: float = 1.0
    """The paper's lambda."""
    lenet_rate: float = 1e-3
    lenet_batch: int = 32
    lenet_steps: int = 400
    tuning_steps: int = 100
    smoothing: float = 0.02
    """Label smoothing. Without it healthy log-odds sink without limit, and the threshold's margin grows with them."""
    calibrate: bool = True
    """Set the threshold on held-out healthy data, and not at a probability of one half."""
    guard: bool = True
    """Let the default method alarm too, on faults that are unlike the examples."""
    device: str = "auto"

    def __post_init__(self) -> None:
        for field in fields(self):
            if (wanted := _expected(field.name, getattr(self, field.name), field.default)) is not None:
                raise UsageError(f"The option {field.name} must be {wanted}, not {getattr(self, field.name)!r}.")
        if self.anchor and self.scale != "fixed":
            raise UsageError(f"With scale={self.scale}, windows keep no level or spread to anchor. Add anchor=false.")

    @property
    def fault_gan_steps(self) -> int:
        """The steps of each fault's refiner."""
        return math.ceil(self.gan_steps * (self.transfer or 1))

    @property
    def gan_step_cost(self) -> float:
        """About the milliseconds of one step on one core. Only ratios of costs matter, for the share done."""
        return 7 + 0.75 * self.gan_batch

    @property
    def lenet_step_cost(self) -> float:
        """The same for LeNet-5's pretraining."""
        return 0.7 + 0.08 * self.lenet_batch

    def cost(self, faults: int) -> float:
        """The same for all the steps of a fit."""
        gan_steps = self.gan_steps + max(faults, 1) * self.fault_gan_steps if self.source == "refined" else 0
        small_steps = (2 if faults else 1) * self.autoencoder_steps + self.tuning_steps
        return gan_steps * self.gan_step_cost + self.lenet_steps * self.lenet_step_cost + small_steps * SMALL_STEP_COST

    @classmethod
    def of(cls, training: Training) -> Settings:
        """The `preset` among the training's options, changed by the others."""
        training.only_options("gan-lenet", "preset", *(field.name for field in fields(cls)))
        options = dict(training.options)
        preset = options.pop("preset", None) or "default"
        if preset not in ("default", "paper"):
            raise UsageError(f"{preset!r} is not a preset. Choose from: default, paper.")
        return replace(PAPER if preset == "paper" else cls(), **options)


_CHOICES = {
    "rmse": ("window", "row"),
    "scale": ("fixed", "image-z", "image"),
    "source": ("refined", "rough", "real"),
    "gan_optimizer": ("adam", "sgd"),
    "device": ("auto", "cpu", "cuda"),
}
_RANGES = {
    "samples": (20, 100_000),
    "gan_batch": (2, 4096),
    "lenet_batch": (1, 4096),
    "gamma": (0, 1),
    "mildest": (0, 1),
    "transfer": (0, 1),
    "smoothing": (0, 0.5),
    "swap": (0, 1),
    "real_share": (0, 1),
}


def _expected(name: str, value: Any, default: Any) -> str | None:
    """What the option should have been, or None if it is valid."""
    if name in _CHOICES:
        return None if value in _CHOICES[name] else f"one of {', '.join(_CHOICES[name])}"
    if isinstance(default, bool):
        return None if isinstance(value, bool) else "true or false"
    whole = isinstance(default, int)
    low, high = _RANGES.get(name, (int(whole), 10_000_000))
    if not isinstance(value, bool) and isinstance(value, int if whole else int | float) and low <= value <= high:
        return None
    return f"a {'whole ' * whole}number from {low} to {high:,}"


PAPER = Settings(
    signed=True,
    loosest=2.0,
    rmse="row",
    residuals=False,
    scale="image",
    real_share=0.0,
    swap=0.0,
    anchor=False,
    gan_batch=64,
    gan_steps=30 * math.ceil(1224 / 64),
    transfer=0.0,
    lenet_rate=1e-4,
    lenet_batch=4,
    lenet_steps=10 * math.ceil(1958 / 4),
    tuning_steps=10 * math.ceil(490 / 4),
    smoothing=0.0,
    calibrate=False,
    guard=False,
)
"""The printed settings, but for Adam in the refiners, and 30 and 10 epochs where the paper has 300 and 500.

Epochs are counted over the paper's 2448 images: 1224 a refiner, and 80% to pretrain.
"""
