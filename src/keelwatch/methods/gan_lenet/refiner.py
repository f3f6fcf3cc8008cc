"""Stage 5: a DCGAN that makes rough images look like the real ones of one class (Table 4, eq. 8-10)."""

from functools import partial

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


def generator() -> nn.Sequential:
    """Table 4, after a linear map from the rough image to its 100 inputs."""
    layers: list[nn.Module] = [nn.Flatten(), nn.Linear(SIDE**2, 100), nn.BatchNorm1d(100), nn.Unflatten(1, (100, 1, 1))]
    for before, after, stride, padding in (100, 128, 1, 0), (128, 64, 2, 1), (64, 32, 2, 1):
        layers += [nn.ConvTranspose2d(before, after, 4, stride, padding, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
    return _initialised(nn.Sequential(*layers, nn.ConvTranspose2d(32, 1, 4, 2, 1), nn.Tanh()))


def discriminator() -> nn.Sequential:
    """Table 4. It gives the logit of D(x)."""
    layers: list[nn.Module] = [nn.Conv2d(1, 32, 4, 2, 1), nn.LeakyReLU(0.2)]
    for before, after in (32, 64), (64, 128):
        layers += [nn.Conv2d(before, after, 4, 2, 1, bias=False), nn.BatchNorm2d(after), nn.LeakyReLU(0.2)]
    return _initialised(nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 1)))


def discriminator_loss(real_logits: Tensor, made_logits: Tensor) -> Tensor:
    """Eq. 9."""
    return softplus(-real_logits).mean() + softplus(made_logits).mean()


def generator_loss(made_logits: Tensor, made: Tensor, real: Tensor, similarity: float) -> Tensor:
    """Eq. 10: eq. 8, and the cosine distance from each made image to a real one."""
    return softplus(-made_logits).mean() + similarity * (1 - cosine_similarity(made.flatten(1), real.flatten(1))).mean()


def refine(
    rough: Ints, real: Ints, trainer: Trainer, *, name: str = "the", signals: int = SIDE
) -> tuple[Ints, dict[str, Floats]]:
    """Train one refiner. Returns the refined `rough` images, shape (n, 32, 32), and the training curves.

    Columns that repeat one of the `signals` are made equal, as they are in real images.
    """
    settings = trainer.settings
    maker, critic = trainer.build(generator), trainer.build(discriminator)
    optimizer = partial(torch.optim.Adam, betas=(0.5, 0.999)) if settings.gan_optimizer == "adam" else torch.optim.SGD
    maker_steps, critic_steps = (optimizer(network.parameters(), settings.gan_rate) for network in (maker, critic))
    inputs, targets = (trainer.tensor(centred(images))[:, None] for images in (rough, real))
    repeats = np.arange(SIDE)[:, None] % signals == np.arange(SIDE) % signals
    tie = trainer.tensor(repeats / repeats.sum(axis=0))
    drawn = zip(*(trainer.batches(len(images), settings.gan_batch) for images in (rough, real)), strict=True)
    curve, losses = [], []
    for step, marked in trainer.steps(f"Refining {name} data", settings.gan_steps):
        rough_batch, real_batch = next(drawn)
        made, target = maker(inputs[rough_batch]) @ tie, targets[real_batch]
        descend(critic_steps, critic_loss := discriminator_loss(critic(target), critic(made.detach())))
        descend(maker_steps, maker_loss := generator_loss(critic(made), made, target, settings.similarity))
        losses.append(torch.stack([maker_loss, critic_loss]).detach())
        if marked:
            curve.append([step, *array(torch.stack(losses).mean(dim=0))])
            losses.clear()
            if not np.isfinite(curve[-1]).all():
                raise _diverged(name, f"its loss was no longer a number by step {step}")
    # The running statistics of batch normalisation lag behind a short training, so those of the batches are used.
    with torch.no_grad():
        refined = torch.cat([maker(batch) @ tie for batch in inputs.tensor_split(-(-len(inputs) // 256))])
    if not refined.std(dim=0).mean() >= _LEAST_VARIETY * targets.std(dim=0, correction=0).mean():
        raise _diverged(name, "it makes one image over and over")
    if curve[-1][1] > _HOPELESS_LOSS + 2 * settings.similarity:
        raise _diverged(name, "its images are nothing like the real ones")
    images = ((array(refined[:, 0]) + 1) * 127.5).round().astype(np.uint8)
    return images, dict(zip(("step", "generator", "discriminator"), np.array(curve).T, strict=True))


def _initialised(network: nn.Sequential) -> nn.Sequential:
    for layer in network:
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, 0, 0.02)
    return network


def _diverged(name: str, sign: str) -> FitError:
    return FitError(f"The refiner of {name} data diverged: {sign}. Try another seed, or a lower gan_rate.")
