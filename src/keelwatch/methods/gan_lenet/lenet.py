"""Stage 6: training LeNet-5 (Table 5) on synthetic images."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from keelwatch.errors import FitError
from keelwatch.methods.gan_lenet.images import LIMIT, centred
from keelwatch.methods.gan_lenet.network import Network
from keelwatch.methods.gan_lenet.trainer import Trainer, array, descend, predict
from keelwatch.support.types import Floats, Ints

_WATCHED = 128
"""Images of each class behind a point on an accuracy curve."""


def lenet(classes: int) -> nn.Sequential:
    """Table 5: the convolutions, and then the dense layers."""
    convolutions = (nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.ReLU())
    dense = (nn.Linear(800, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, classes))
    return nn.Sequential(nn.Sequential(*convolutions, nn.Flatten()), nn.Sequential(*dense))


def exported(network: nn.Module) -> Network:
    """The same network as plain arrays."""
    arrays = [array(parameter).copy() for parameter in network.parameters()]
    return Network(arrays[::2], arrays[1::2])


def train_lenet(images: Sequence[Ints], trainer: Trainer, *, real: Sequence[Ints]) -> tuple[Network, dict[str, Floats]]:
    """Pretrain on 80% of each class's `images`, and fine-tune the dense layers on the rest.

    Returns the network and its training curves. The `real` images of each class are only watched, for a curve.
    """
    settings, network = trainer.settings, trainer.build(lambda: lenet(len(images)))

    def labelled(classes: Sequence[Ints]) -> tuple[Tensor, Tensor]:
        labels = np.repeat(np.arange(len(classes)), [len(part) for part in classes])
        return trainer.tensor(LIMIT * centred(np.concatenate(classes)))[:, None], trainer.tensor(labels).long()

    most, rest = zip(*(np.split(part, [len(part) * 4 // 5]) for part in images), strict=True)
    watched = [
        labelled([part[np.linspace(0, len(part) - 1, _WATCHED).astype(int)] for part in p]) for p in (rest, real)
    ]
    curve: list[list[float]] = []

    def run(stage: str, part: nn.Module, inputs: Tensor, labels: Tensor, steps: int, rate: float) -> None:
        optimizer = torch.optim.Adam(part.parameters(), rate, fused=True)
        batches, before = trainer.batches(len(inputs), settings.lenet_batch), curve[-1][0] if curve else 0
        total, since = trainer.tensor(np.zeros(())), 0
        for step, marked in trainer.steps(stage, steps):
            batch = next(batches)
            descend(optimizer, loss := nn.functional.cross_entropy(part(inputs[batch]), labels[batch]))
            total += loss.detach()
            if marked:
                right = [float((predict(network, x).argmax(dim=1) == y).float().mean()) for x, y in watched]
                curve.append([before + step, float(total) / (step - since), *right])
                total, since = torch.zeros_like(total), step

    run("Pretraining LeNet-5", network, *labelled(most), settings.lenet_steps, settings.lenet_rate)
    inputs, labels = labelled(rest)
    run("Fine-tuning LeNet-5", network[1], predict(network[0], inputs), labels, settings.tuning_steps, 1e-4)
    if not np.isfinite(curve).all():
        raise FitError("LeNet-5 diverged: its loss is no longer a number. Try a lower lenet_rate.")
    return exported(network), dict(zip(("step", "loss", "synthetic", "real"), np.array(curve).T, strict=True))
