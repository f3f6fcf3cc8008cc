"""Stage 4: rough data, from a seven-layer autoencoder of healthy rows (section 3.2.1)."""

import math

from torch import Tensor, nn

from keelwatch.methods.gan_lenet.trainer import Trainer, array, predict
from keelwatch.support.types import Floats

_L1 = 1e-5
"""The weight of the L1 penalty, which the paper names and gives no value for."""


class RoughMaker:
    """Learns from healthy windows of z-scores, shape (windows, 32, signals), and then makes rough ones."""

    def __init__(self, healthy: Floats, trainer: Trainer) -> None:
        self._trainer, self._healthy = trainer, trainer.tensor(healthy)
        signals = healthy.shape[2]
        code = math.ceil(0.75 * signals)
        network = trainer.build(lambda: nn.Sequential(_half(signals, 64, 32, code), _half(code, 32, 64, signals)))
        self._encoder, self._decoder = network
        weights = [layer.weight for layer in network.modules() if isinstance(layer, nn.Linear)]

        def loss(rows: Tensor) -> Tensor:
            return nn.functional.mse_loss(network(rows), rows) + _L1 * sum(weight.abs().sum() for weight in weights)

        trainer.autoencode("Learning rough data", network, self._healthy.flatten(0, 1), loss)

    def make(self, count: int, *, faulty: bool) -> Floats:
        """Encode and decode `count` healthy windows. If `faulty`, Gaussian noise is added to each row's code."""
        trainer = self._trainer
        code = predict(self._encoder, self._healthy[next(trainer.batches(len(self._healthy), count))])
        if faulty:
            noise = trainer.tensor(trainer.rng.normal(0, trainer.settings.code_noise, tuple(code.shape)))
            code += noise * code.std(dim=(0, 1))
        return array(predict(self._decoder, code))


def _half(first: int, second: int, third: int, last: int) -> nn.Module:
    return nn.Sequential(nn.Linear(first, second), nn.ELU(), nn.Linear(second, third), nn.ELU(), nn.Linear(third, last))
