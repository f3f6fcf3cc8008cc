"""Stage 5: a DCGAN that makes rough images look like the real ones of one class (Table 4, eq. 8-10)."""

from copy import copy, deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, softplus

from keelwatch.errors import FitError
from keelwatch.methods.gan_lenet.images import centred
from keelwatch.methods.gan_lenet.trainer import Trainer, array, descend
from keelwatch.methods.gan_lenet.windows import SIDE
from keelwatch.support.types import Floats, Ints

_LEAST_VARIETY = 0.05
"""As a share of the real images' variety."""
_HOPELESS_LOSS = 15.0
"""The discriminator then gives refined images odds of one in three million."""


class _Projection(nn.Linear):
    """The generator's first convolution. On one pixel it is a matrix product, which is several times quicker."""

    def __init__(self) -> None:
        super().__init__(100, 4 * 4 * 128, bias=False)

    def forward(self, code: Tensor) -> Tensor:
        return super().forward(code).view(-1, 4, 4, 128).permute(0, 3, 1, 2)


def generator() -> nn.Sequential:
    """Table 4, after a linear map from the rough image to its 100 inputs."""
    layers: list[nn.Module] = [nn.Flatten(), nn.Linear(SIDE**2, 100), nn.BatchNorm1d(100)]
    layers += [_Projection(), nn.BatchNorm2d(128), nn.ReLU(inplace=True)]
    for before, after in (128, 64), (64, 32):
        layers += [nn.ConvTranspose2d(before, after, 4, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
    return _initialised(nn.Sequential(*layers, nn.ConvTranspose2d(32, 1, 4, 2, 1), nn.Tanh()))


def discriminator() -> nn.Sequential:
    """Table 4. It gives the logit of D(x)."""
    layers: list[nn.Module] = [nn.Conv2d(1, 32, 4, 2, 1), nn.LeakyReLU(0.2, True)]
    for before, after in (32, 64), (64, 128):
        layers += [nn.Conv2d(before, after, 4, 2, 1, bias=False), nn.BatchNorm2d(after), nn.LeakyReLU(0.2, True)]
    return _initialised(nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 1)))


def discriminator_loss(real_logits: Tensor, made_logits: Tensor) -> Tensor:
    """Eq. 9."""
    return softplus(-real_logits).mean() + softplus(made_logits).mean()


def generator_loss(made_logits: Tensor, made: Tensor, real: Tensor, similarity: float) -> Tensor:
    """Eq. 10: eq. 8, and the cosine distance from each made image to a real one."""
    return softplus(-made_logits).mean() + similarity * (1 - cosine_similarity(made.flatten(1), real.flatten(1))).mean()


class Refiner:
    """A generator and its discriminator. Columns that repeat one of the `signals` are made equal, as real ones are."""

    def __init__(self, trainer: Trainer, signals: int = SIDE) -> None:
        self._trainer = trainer
        self._generator, self._discriminator = trainer.build(generator), trainer.build(discriminator)
        repeats = np.arange(SIDE)[:, None] % signals == np.arange(SIDE) % signals
        self._averaging = trainer.tensor(repeats / repeats.sum(axis=0))

    def copy(self) -> Refiner:
        """A refiner that starts from these weights, to be fine-tuned on another class."""
        other = copy(self)
        other._generator, other._discriminator = deepcopy((self._generator, self._discriminator))
        return other

    def refine(self, rough: Ints, real: Ints, *, name: str, steps: int) -> tuple[Ints, dict[str, Floats]]:
        """Train on one class. Returns the refined `rough` images, shape (n, 32, 32), and the training curves."""
        inputs, targets = (self._trainer.tensor(centred(images))[:, None] for images in (rough, real))
        curves = self._train(inputs, targets, name, steps)
        # The running statistics of batch normalisation lag behind a short training, so those of the batches are used.
        with torch.no_grad():
            refined = torch.cat([self._generate(batch) for batch in inputs.tensor_split(-(-len(inputs) // 128))])
        if not refined.std(dim=0).mean() >= _LEAST_VARIETY * targets.std(dim=0, correction=0).mean():
            raise _diverged(name, "it makes one image over and over")
        if curves["generator"][-1] > _HOPELESS_LOSS + 2 * self._trainer.settings.similarity:
            raise _diverged(name, "its images are nothing like the real ones")
        return ((array(refined[:, 0]) + 1) * 127.5).round().astype(np.uint8), curves

    def _generate(self, rough: Tensor) -> Tensor:
        made: Tensor = self._generator(rough) @ self._averaging
        return made

    def _train(self, rough: Tensor, real: Tensor, name: str, steps: int) -> dict[str, Floats]:
        trainer, settings = self._trainer, self._trainer.settings
        optimizers = self._optimizer(self._generator), self._optimizer(self._discriminator)
        rough_batches, real_batches = (trainer.batches(len(images), settings.gan_batch) for images in (rough, real))
        curve, recent = [], []
        for step, on_curve in trainer.steps(f"Refining {name} data", steps, cost=settings.gan_step_cost):
            made, target = self._generate(rough[next(rough_batches)]), real[next(real_batches)]
            made_logits = self._discriminator(made)
            losses = (
                generator_loss(made_logits, made, target, settings.similarity),
                discriminator_loss(self._discriminator(target), made_logits),
            )
            descend(*zip(optimizers, losses, strict=True))
            recent.append(torch.stack(losses).detach())
            if on_curve:
                curve.append([step, *array(torch.stack(recent).mean(dim=0))])
                recent.clear()
                if not np.isfinite(curve[-1]).all():
                    raise _diverged(name, f"its loss was no longer a number by step {step}")
        return dict(zip(("step", "generator", "discriminator"), np.array(curve).T, strict=True))

    def _optimizer(self, network: nn.Module) -> torch.optim.Optimizer:
        settings = self._trainer.settings
        if settings.gan_optimizer == "sgd":
            return torch.optim.SGD(network.parameters(), settings.gan_rate, fused=True)
        # DCGAN's own first moment (Radford et al., 2016).
        return torch.optim.Adam(network.parameters(), settings.gan_rate, betas=(0.5, 0.999), fused=True)


def refine(
    rough: Ints, real: Ints, trainer: Trainer, *, name: str = "the", signals: int = SIDE
) -> tuple[Ints, dict[str, Floats]]:
    """Train a new `Refiner` for `gan_steps`, and return the refined images and the training curves."""
    return Refiner(trainer, signals).refine(rough, real, name=name, steps=trainer.settings.gan_steps)


def _initialised(network: nn.Sequential) -> nn.Sequential:
    for layer in network:
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | _Projection):
            nn.init.normal_(layer.weight, 0, 0.02)
    return network


def _diverged(name: str, sign: str) -> FitError:
    return FitError(f"The refiner of {name} data diverged: {sign}. Try another seed, or a lower gan_rate.")
