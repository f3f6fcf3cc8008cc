"""The one causal engine: chunks of a recording in, readings out."""

from collections.abc import Iterator, Mapping

from keelwatch.alarms.readings import Readings
from keelwatch.logs.recording import Recording
from keelwatch.methods.base import Detector
from keelwatch.signals.align import Aligner
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout


class Engine:
    """Aligns one mission and runs every detector on it. The method's detector comes first."""

    def __init__(self, layout: Layout, detectors: Mapping[str, Detector], thresholds: Mapping[str, float]) -> None:
        self._aligner = Aligner(layout)
        # A detector with no calibrated threshold scores on the final scale already.
        self._scorers = [(detector.scorer(), thresholds.get(name, 1.0)) for name, detector in detectors.items()]

    def push(self, chunk: Recording, shift: float = 0.0) -> Iterator[Readings]:
        """Score the rows that this chunk finishes, a block at a time. `shift` is added to its times."""
        return map(self._score, self._aligner.push(chunk, shift))

    def close(self) -> Iterator[Readings]:
        """Score the last row."""
        return map(self._score, self._aligner.close())

    def _score(self, frames: Frames) -> Readings:
        return Readings(frames, [(scorer.push(frames), threshold) for scorer, threshold in self._scorers])
