"""Residual signals: the part of each channel that a ridge regression on the others leaves unexplained.

A fault can be small beside a channel's normal range and still break its relation to another channel, as a leaking
pump draws more power for the same pressure. The fixed grey scale hides such a fault in the channel itself.
"""

import numpy as np

from keelwatch.expectation.regression import shrunk_precision
from keelwatch.methods.gan_lenet.windows import Signal, Windows

_RIDGE = 0.01
"""Added to the diagonal of the correlation matrix, so that no residual is magnified more than about tenfold."""


def with_residuals(windows: Windows) -> Windows:
    """The same windows, with the residual of each varying channel added, if there is a fault to rate them on."""
    rows = windows.healthy.reshape(-1, len(windows.signals))
    used = [i for i, signal in enumerate(windows.signals) if signal.kind == "value" and np.ptp(rows[:, i]) > 0]
    if len(used) < 2 or not windows.faults:
        return windows
    correlation = np.atleast_2d(np.corrcoef(rows[:, used], rowvar=False))
    precision = shrunk_precision(correlation, _RIDGE)
    # Column j takes z-scores to the residual of channel j, whose own coefficient is 1.
    coefficients = precision / np.diag(precision)
    spread = np.sqrt(np.diag(coefficients.T @ correlation @ coefficients))

    mean, deviation = windows.mean[used], windows.deviation[used]
    in_units = coefficients * deviation / deviation[:, None]
    channels = [windows.signals[i] for i in used]
    columns = [channel.column for channel in channels]
    signals = [
        Signal(channel.column, "residual", f"{channel.name} (residual)", channel.unit, columns, weights, offset)
        for channel, weights, offset in zip(channels, in_units.T.tolist(), (mean @ in_units).tolist(), strict=True)
    ]
    to_scores = (coefficients / spread).astype(np.float32)
    return Windows(
        windows.step,
        [*windows.signals, *signals],
        np.concatenate([windows.mean, np.zeros(len(used))]),
        np.concatenate([windows.deviation, spread * deviation]),
        {name: np.dstack([part, part[:, :, used] @ to_scores]) for name, part in windows.classes.items()},
    )
