"""Stage 6: training LeNet-5 (Table 5) on synthetic images."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from keelwatch.errors import FitError
from keelwatch.methods.gan_lenet.images import LIMIT, centred
from keelwatch.methods.gan_lenet.network import Network
from keelwatch.methods.gan_lenet.trainer import Trainer, array, descend, predict
from keelwatch.support.types import Floats, Ints

_MONITORED = 64
"""Images of each class behind a point on an accuracy curve."""
_TUNING_RATE = 1e-4
"""The paper's learning rate."""
_Steps = Iterable[tuple[int, bool]]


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

    Returns the network and its training curves. The `real` images of each class are only monitored, for a curve.
    """
    settings, network = trainer.settings, trainer.build(lambda: lenet(len(images)))

    def labelled(classes: Sequence[Ints]) -> tuple[Tensor, Tensor]:
        labels = np.repeat(np.arange(len(classes)), [len(part) for part in classes])
        return trainer.tensor(LIMIT * centred(np.concatenate(classes)))[:, None], trainer.tensor(labels).long()

    def spread_over(classes: Sequence[Ints]) -> tuple[Tensor, Tensor]:
        return labelled([part[np.linspace(0, len(part) - 1, _MONITORED).astype(int)] for part in classes])

    curve: list[list[float]] = []

    def run(part: nn.Module, sets: Sequence[tuple[Tensor, Tensor]], rate: float, steps: _Steps) -> None:
        """Train on the first set, and put the accuracy on each of the others on the curve."""
        (inputs, labels), *monitored = sets
        optimizer = torch.optim.Adam(part.parameters(), rate, fused=True)
        batches, steps_before = trainer.batches(len(inputs), settings.lenet_batch), curve[-1][0] if curve else 0
        recent = []
        for step, on_curve in steps:
            batch = next(batches)
            loss = nn.functional.cross_entropy(part(inputs[batch]), labels[batch], label_smoothing=settings.smoothing)
            descend((optimizer, loss))
            recent.append(loss.item())
            if on_curve:
                accuracies = [float((predict(part, x).argmax(dim=1) == y).float().mean()) for x, y in monitored]
                curve.append([steps_before + step, float(np.mean(recent)), *accuracies])
                recent.clear()

    pretraining, tuning = zip(*(np.split(part, [len(part) * 4 // 5]) for part in images), strict=True)
    monitored = [spread_over(tuning), spread_over(real)]
    steps = trainer.steps("Pretraining LeNet-5", settings.lenet_steps, cost=settings.lenet_step_cost)
    run(network, [labelled(pretraining), *monitored], settings.lenet_rate, steps)
    convolutions, dense = network
    features = [(predict(convolutions, inputs), labels) for inputs, labels in (labelled(tuning), *monitored)]
    run(dense, features, _TUNING_RATE, trainer.steps("Fine-tuning LeNet-5", settings.tuning_steps))
    if not np.isfinite(curve).all():
        raise FitError("LeNet-5 diverged: its loss is no longer a number. Try a lower lenet_rate.")
    return exported(network), dict(zip(("step", "loss", "synthetic", "real"), np.array(curve).T, strict=True))
