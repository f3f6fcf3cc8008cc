"""What the networks' training shares: the device, seeds, batches and progress."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from keelwatch.errors import UsageError
from keelwatch.methods.gan_lenet.settings import SMALL_STEP_COST, Settings
from keelwatch.support.types import Floats, Progress, no_progress

CURVE_POINTS = 20
WHOLE_RUN = "Training gan-lenet"


class Trainer:
    """One seeded run. It leaves PyTorch's global random state as it found it."""

    def __init__(self, settings: Settings | None = None, *, seed: int = 0, progress: Progress = no_progress) -> None:
        self.settings = settings or Settings()
        self.rng = np.random.default_rng(seed)
        self._progress, self._cost, self._spent = progress, 0.0, 0.0
        cuda = self.settings.device != "cpu" and torch.cuda.is_available()
        if self.settings.device == "cuda" and not cuda:
            raise UsageError("PyTorch finds no CUDA device here. Leave out device=cuda to train on the CPU.")
        self.device = torch.device("cuda" if cuda else "cpu")

    def build[Network: nn.Module](self, make: Callable[[], Network]) -> Network:
        """A network with seeded weights, on the device."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.rng.integers(2**31)))
            network = make()
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return network

    def tensor(self, array: Floats) -> Tensor:
        """Single precision, on the device."""
        return torch.tensor(np.asarray(array), dtype=torch.float32, device=self.device)

    def batches(self, items: int, size: int) -> Iterator[Tensor]:
        """Endless batches of indices, from one shuffled epoch after another."""
        while True:
            order = np.concatenate([self.rng.permutation(items) for _ in range(-(-size // items))])
            yield from torch.tensor(order[: len(order) // size * size], device=self.device).view(-1, size)

    def expect(self, cost: float) -> None:
        """Report the progress of the whole run too, as a share of this cost."""
        self._cost = cost

    def steps(self, stage: str, count: int, *, cost: float = SMALL_STEP_COST) -> Iterator[tuple[int, bool]]:
        """Count from 1, showing progress. The flag marks the steps that go on a training curve."""
        marks = set(np.linspace(count, 0, CURVE_POINTS, endpoint=False).round().tolist())
        # cuDNN's fastest convolutions do not repeat from run to run.
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            for step in range(count + 1):
                if step:
                    yield step, step in marks
                if step % (1 + count // 200) == 0 or step == count:
                    if self._cost:
                        self._progress(WHOLE_RUN, round((self._spent + step * cost) / self._cost, 9))
                    self._progress(stage, step / count)
        self._spent += count * cost

    def autoencode(self, stage: str, network: nn.Module, rows: Tensor, loss: Callable[[Tensor], Tensor]) -> None:
        """Lower an autoencoder's `loss` on batches of healthy rows."""
        optimizer = torch.optim.Adam(network.parameters(), 1e-2, fused=True)
        batches, count = self.batches(len(rows), 256), self.settings.autoencoder_steps
        for step, _ in self.steps(stage, count):
            optimizer.param_groups[0]["lr"] = 1e-2 * min(1, 2 * (1 - (step - 1) / count))
            descend((optimizer, loss(rows[next(batches)])))


def descend(*objectives: tuple[torch.optim.Optimizer, Tensor]) -> None:
    """One simultaneous step of each optimizer on its own loss, so that the losses can share a forward pass."""
    for optimizer, loss in objectives:
        optimizer.zero_grad()
        torch.autograd.backward(loss, inputs=optimizer.param_groups[0]["params"], retain_graph=len(objectives) > 1)
    for optimizer, _ in objectives:
        optimizer.step()


@torch.no_grad()
def predict(network: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    """A network's outputs, a bounded batch at a time."""
    return torch.cat([network(batch) for batch in torch.split(inputs, 256)])


def array(tensor: Tensor) -> np.ndarray[Any, Any]:
    """A tensor's values, off the device."""
    return tensor.detach().cpu().numpy()
