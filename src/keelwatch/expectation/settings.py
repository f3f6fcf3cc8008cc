"""The settings on which the predictions depend. A model stores its own."""

from dataclasses import dataclass, replace

_NOMINAL_STEP = 0.1
_SLOWEST_STEP = 0.5


def in_rows(seconds: float, step: float) -> float:
    """A time constant in rows of `step` seconds.

    A log slower than 2 Hz cannot resolve a vehicle's motion. There, what matters is how many samples are averaged,
    so it gets as many rows as a log at 10 Hz would.
    """
    return max(1.0, seconds / (step if step <= _SLOWEST_STEP else _NOMINAL_STEP))


@dataclass(frozen=True, kw_only=True)
class ExpectationSettings:
    """Time constants are in seconds here, and in rows once `on_grid` has been applied."""

    lags: tuple[float, ...] = (0.1, 0.4, 1.6, 6.4)
    """Of the first-order lags through which commands act: from a motor's spin-up to a hull's gathering way."""
    drift: float = 1.6
    """A slow channel's change is taken against its own mean over this time."""
    mixtures: int = 32
    """Random features (Rahimi and Recht, 2007), through which commands interact and drag saturates."""
    past_rows: int = 3
    """The order of the one-step model. It is 0 where there is none."""
    bands_per_octave: int = 3
    """Third-octave bands, as in machine monitoring, so that a tone cannot move far unseen."""
    extrapolation: float = 1.5
    """Outside the trained commands the band grows by this many of a target's deviations, times the excess."""
    gap_weight: float = 0.3
    """How much a row with no commands unsettles the lags, where one with strange commands counts 1."""

    def on_grid(self, step: float) -> ExpectationSettings:
        """The same settings for rows of `step` seconds."""
        return replace(self, lags=tuple(in_rows(lag, step) for lag in self.lags), drift=in_rows(self.drift, step))
