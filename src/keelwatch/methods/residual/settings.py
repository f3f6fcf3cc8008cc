"""Every number that decides the default method's verdicts, with the reason for it. A model stores its own."""

from dataclasses import dataclass, replace

from keelwatch.expectation.settings import in_rows


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Time constants are in seconds here, and in rows once `on_grid` has been applied.

    `benchmarks/ablation.py` neutralises each in turn. The prediction's own are in `ExpectationSettings`.
    """

    spans: tuple[float, ...] = (0.3, 1.2, 6.4)
    """Of the exponentially weighted averages of the residuals. A single row is always judged too."""
    release: float = 1.5
    """A long average counts up to this many times the shortest, so that an event ends with its cause."""
    shrinkage: float = 0.15
    """Of the residuals' covariance towards its diagonal, so that near-duplicate channels are not trusted blindly."""
    spread_span: float = 2.4
    """Of the average movement from row to row. It takes some tens of samples to estimate a spread."""
    one_step_spans: tuple[float, ...] = (1.6, 6.4)
    one_step_clip: float = 3.0
    """In deviations. Manoeuvres give large one-step errors of either sign, and a fault small ones of one sign."""
    effect_span: float = 30.0
    """Of the matched filter for a weak actuator: long enough to hold a few manoeuvres."""
    least_gain_loss: float = 10.0
    """A sensor that moves this many times less than predicted has lost its gain. No trim or load does that."""
    agreement: tuple[float, float] = (0.3, 0.6)
    """The range of the limit for three targets at once, as a share of their own. Healthy missions set it within."""

    usual_peak: float = 0.75
    """The quantile of a statistic's healthy mission peaks by which it is scaled. The highest is too erratic."""
    least_peak: float = 2.0
    """No statistic's scale is below this many deviations of what white noise would give it."""
    slow_slack: float = 2.0
    """Slow channels follow weather and warm-up, which training never shows in full, so their limits are wider."""
    lone_level_slack: float = 6.0
    """The same for their levels, where there are too few missions to show how levels vary."""
    brief_tail: float = 4.0
    lasting_tail: float = 2.0
    one_step_tail: float = 1.5
    """A family's limit lies this many log-normal deviations above its healthy peaks. Brief statistics have heavy
    tails, and a fault that they see is gross. Clipped one-step errors have light tails, and their faults are slight."""
    procedure_tail: float = 1.0
    """The same for a repeated procedure's distance. As a sum over many channels, it varies least of all."""

    def on_grid(self, step: float) -> Settings:
        """The same settings for rows of `step` seconds."""
        return replace(
            self,
            spans=tuple(in_rows(span, step) for span in self.spans),
            one_step_spans=tuple(in_rows(span, step) for span in self.one_step_spans),
            spread_span=max(in_rows(self.spread_span, step), _FEWEST_SPREAD_ROWS),
            effect_span=in_rows(self.effect_span, step),
        )


_FEWEST_SPREAD_ROWS = 12.0
