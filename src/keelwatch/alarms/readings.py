"""Several detectors' scores as one, on the scale where 1 is the threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from keelwatch.methods.base import Scores
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Bools, Floats


@dataclass(frozen=True, eq=False)
class Readings:
    """Some rows, and each detector's scores with its threshold. The method comes first.

    The per-channel arrays are put together on use, since quiet rows never need them.
    """

    frames: Frames
    parts: Sequence[tuple[Scores, float]]

    @cached_property
    def judged(self) -> Bools:
        """The rows that the method could judge."""
        return ~np.isnan(self.parts[0][0].score)

    @cached_property
    def score(self) -> Floats:
        """The highest score. NaN where the method cannot judge and nothing else alarms."""
        score = reduce(np.fmax, [scores.score / threshold for scores, threshold in self.parts])
        return np.where(self.judged | (score > 1), score, np.nan)

    @cached_property
    def kinds(self) -> dict[str, Floats]:
        """The evidence of each kind, shape (rows, columns)."""
        kinds: dict[str, Floats] = {}
        for scores, threshold in self._detailed:
            for kind, evidence in scores.evidence.items():
                kinds[kind] = np.maximum(kinds.get(kind, 0.0), evidence / threshold)
        return kinds

    @cached_property
    def evidence(self) -> Floats:
        """The strongest evidence of any kind, shape (rows, columns)."""
        strongest: Floats = np.maximum.reduce([np.zeros(self.frames.values.shape), *self.kinds.values()])
        return strongest

    @cached_property
    def expected(self) -> Floats:
        """In the channels' units, shape (rows, columns); NaN where nothing is expected."""
        return self._first([scores.expected for scores, _ in self._detailed])

    @cached_property
    def deviation(self) -> Floats:
        """The healthy standard deviation around `expected`, with the same shape."""
        return self._first([scores.deviation for scores, _ in self._detailed])

    @property
    def is_worded(self) -> bool:
        """Whether any detector words its own evidence."""
        return any(scores.wording for scores, _ in self._detailed)

    def wordings(self, row: int, column: int) -> dict[str, str]:
        """By kind, the detectors' own words for the evidence in one cell."""
        worded = (scores.wording(row, column) for scores, _ in self._detailed if scores.wording)
        return {kind: text for texts in worded for kind, text in texts.items()}

    @cached_property
    def _detailed(self) -> list[tuple[Scores, float]]:
        return [(scores.detailed(), threshold) for scores, threshold in self.parts]

    def _first(self, candidates: Sequence[Floats | None]) -> Floats:
        merged = np.full(self.frames.values.shape, np.nan)
        for candidate in candidates:
            if candidate is not None:
                merged = np.where(np.isnan(merged), candidate, merged)
        return merged
