"""A fitted model: it joins the stages, from a log to a verdict."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np

from keelwatch.alarms.coverage import Coverage
from keelwatch.alarms.events import Event
from keelwatch.alarms.readings import Readings
from keelwatch.alarms.verdict import mismatch, verdict_of
from keelwatch.diagnosis.advice import advise
from keelwatch.engine import Engine
from keelwatch.finding import HEALTHY, INCONCLUSIVE, UNKNOWN, Finding
from keelwatch.logs import Source, read_with
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.methods import method_named
from keelwatch.methods.base import Detector, Diagnoser
from keelwatch.methods.sensors import SensorChecks
from keelwatch.result import Result, Timeline
from keelwatch.signals.align import align
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.storage import damaged, load_state, save_state
from keelwatch.stream import Stream
from keelwatch.summary import Summary
from keelwatch.types import Bools, Floats, State


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What one vehicle looks like when healthy. Made by `fit` or `load`, and never changed by use."""

    summary: Summary
    layout: Layout
    options: ReadOptions
    """The reading options that it was fitted with, and applies to every path and frame."""
    detector: Detector
    sensors: SensorChecks
    advice: dict[str, str]
    shortest: int
    """Rows in the shortest healthy mission."""
    presence: list[float]
    """Per column, the lowest share of rows with data in any healthy mission."""
    fingerprints: list[str]
    """Of the healthy missions, so that they can be told from unseen ones."""
    sensitivity: State | None = None

    def check(self, log: Source) -> Result:
        """Judge one mission: the stream, fed the whole log."""
        recording = read_with(log, self.options)
        lacking = mismatch(recording, self.layout)
        rows: list[tuple[Floats, Floats, Bools]] = [(np.empty(0), np.empty(0), np.empty(0, dtype=bool))]
        stream = self._stream(lambda readings, alarm: rows.append((readings.frames.time, readings.score, alarm)))
        events = tuple(event for event in stream.push(recording) + stream.close() if event.state == "closed")
        timeline = Timeline(*map(np.concatenate, zip(*rows, strict=True)))
        verdict, reason = verdict_of(events, stream.coverage, lacking)
        return Result(
            verdict,
            reason,
            events,
            timeline,
            coverage=stream.coverage.share,
            missing=tuple(stream.coverage.missing),
            log=recording,
            layout=self.layout,
            summary=self.summary,
            replay=lambda: self._replay(recording),
            detector=self.detector,
            sensitivity=self.sensitivity,
        )

    def diagnose(self, log: Source) -> Finding:
        """Name the fault, taking the whole log as one case."""
        result = self.check(log)
        if result.verdict == "inconclusive":
            return Finding(INCONCLUSIVE, result.reason)
        if isinstance(self.detector, Diagnoser):
            finding = self.detector.diagnose(align(result.log, self.layout))
            if finding.label == HEALTHY and result.events:
                return replace(finding, label=UNKNOWN, reason=result.reason)
            return finding
        return Finding(UNKNOWN if result.events else HEALTHY, result.reason, {HEALTHY: float(not result.events)})

    def stream(self) -> Stream:
        """Start checking a mission that arrives in chunks."""
        return self._stream(None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, atomically."""
        state = {
            "summary": self.summary.to_dict(),
            "layout": self.layout.state(),
            "options": asdict(self.options),
            "detector": self.detector.state(),
            "sensors": self.sensors.state(),
            "advice": self.advice,
            "shortest": self.shortest,
            "presence": self.presence,
            "fingerprints": self.fingerprints,
            "sensitivity": self.sensitivity,
        }
        save_state(state, path)

    def __repr__(self) -> str:
        return f"<Model {self.summary.method}: {len(self.layout.names)} channels. {self.summary.calibration.statement}>"

    def engine(self) -> Engine:
        """A fresh engine for one mission: scores, without events."""
        detectors: dict[str, Detector] = {"method": self.detector, "sensors": self.sensors}
        return Engine(self.layout, detectors, self.summary.calibration.thresholds)

    def _stream(self, observe: Callable[[Readings, Bools], None] | None) -> Stream:
        coverage = Coverage(self.layout, self.shortest, self.presence)
        return Stream(self.layout, self.engine(), coverage, self.options, self._explain, observe)

    def _replay(self, recording: Recording) -> Iterator[Readings]:
        engine = self.engine()
        yield from engine.push(recording)
        yield from engine.close()

    def _explain(self, event: Event, frames: Frames) -> Event:
        finding = Finding(UNKNOWN, f"{event.evidence[0]}.")
        if isinstance(self.detector, Diagnoser):
            named = self.detector.diagnose(frames)
            finding = finding if named.label in (HEALTHY, INCONCLUSIVE) else named
        event = replace(event, diagnosis=finding)
        return replace(event, advice=advise(event, self.advice))


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. No code in it is run."""
    state = load_state(path)
    try:
        layout, summary = Layout.from_state(state["layout"]), Summary.from_dict(state["summary"])
        built: State = {
            "summary": summary,
            "layout": layout,
            "options": ReadOptions(**state["options"]),
            "detector": method_named(summary.method).restore(state["detector"], layout),
            "sensors": SensorChecks(layout, **state["sensors"]),
        }
        return Model(**state | built)
    except (LookupError, TypeError, ValueError) as error:
        raise damaged(path) from error
