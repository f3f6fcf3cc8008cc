"""A model's detectors at work: chunks of a recording in, readings out."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from keelwatch.alarms.readings import Readings
from keelwatch.logs.recording import Channel, Recording
from keelwatch.methods.base import Detector
from keelwatch.signals.align import Aligner
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout


@dataclass(frozen=True, eq=False)
class Detectors:
    """All that a model scores with."""

    layout: Layout
    by_name: Mapping[str, Detector]
    """The method's detector comes first, and the sensor checks second."""
    thresholds: Mapping[str, float]
    """A detector that has none scores on the final scale already."""

    def replay(self, log: Recording) -> Iterator[Readings]:
        """The readings of a whole log that has been translated, a block at a time."""
        engine = Engine(self)
        yield from engine.push(log)
        yield from engine.close()


class Engine:
    """Aligns one mission and runs every detector on it."""

    def __init__(self, detectors: Detectors) -> None:
        self.layout = detectors.layout
        self._aligner = Aligner(self.layout)
        self._scorers = [
            (each.scorer(), detectors.thresholds.get(name, 1.0)) for name, each in detectors.by_name.items()
        ]

    def used(self, chunk: Recording) -> list[Channel]:
        """The chunk's channels that the model uses."""
        return [chunk.channels[name] for name in self.layout.locate(list(chunk.channels))]

    def push(self, chunk: Recording, until: float = -math.inf) -> Iterator[Readings]:
        """Score the rows that this chunk finishes, a block at a time. The arguments are as for `Aligner.push`."""
        return map(self._score, self._aligner.push(chunk, until))

    def close(self) -> Iterator[Readings]:
        """Score the last row."""
        return map(self._score, self._aligner.close())

    def _score(self, frames: Frames) -> Readings:
        return Readings(frames, [(scorer.push(frames), threshold) for scorer, threshold in self._scorers])
