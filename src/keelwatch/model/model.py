"""A fitted model: it joins the stages, from a log to a verdict."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np

from keelwatch.alarms.coverage import Coverage
from keelwatch.alarms.events import Event
from keelwatch.alarms.readings import Readings
from keelwatch.alarms.verdict import mismatch, verdict_of
from keelwatch.diagnosis.episodes import DIAGNOSIS_ROWS, Episodes
from keelwatch.diagnosis.hints import Hints
from keelwatch.errors import LimitError
from keelwatch.logs import Source, read_with
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording
from keelwatch.methods import method_named
from keelwatch.methods.base import Detector, Diagnoser
from keelwatch.methods.finding import HEALTHY, INCONCLUSIVE, RESERVED, UNKNOWN, Finding
from keelwatch.methods.sensors import SensorChecks
from keelwatch.model.engine import Engine
from keelwatch.model.result import Result, Timeline
from keelwatch.model.storage import damaged, load_state, save_state
from keelwatch.model.stream import Stream
from keelwatch.model.summary import Summary
from keelwatch.signals.align import align
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, State

if TYPE_CHECKING:
    from keelwatch.diagnosis.namer import Namer


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What one vehicle looks like when healthy. Made by `fit` or `load`, and never changed by use."""

    summary: Summary
    layout: Layout
    options: ReadOptions
    """The reading options that it was fitted with, and applies to every path and frame."""
    detector: Detector
    sensors: SensorChecks
    namer: "Namer | None"
    """None if there were no examples, or if the method names faults itself."""
    hints: Hints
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
        # These grow in place, so a long timeline is never held twice.
        time, score, alarm = bytearray(), bytearray(), bytearray()

        def keep(readings: Readings, alarms: Bools) -> None:
            for kept, rows in (time, readings.frames.time), (score, readings.score), (alarm, alarms):
                kept.extend(rows.tobytes())

        stream = self._stream(keep)
        events = tuple(stream.close(recording))
        timeline = Timeline(np.frombuffer(time), np.frombuffer(score), np.frombuffer(alarm, dtype=bool))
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
        finding = Finding(HEALTHY, result.reason, {HEALTHY: float(not result.events)})
        if self.namer:
            finding = self.namer.name(align(result.log, self.layout), result.events)
        elif isinstance(self.detector, Diagnoser) and (result.coverage or result.events):
            finding = self.detector.diagnose(align(result.log, self.layout))
        elif result.verdict == "inconclusive":
            return Finding(INCONCLUSIVE, result.reason)
        if result.verdict == "inconclusive":
            return Finding(INCONCLUSIVE, result.reason, finding.probabilities)
        if result.events and finding.label in RESERVED:
            # Something alarmed, so whatever the examples say, it is not healthy.
            main = max(result.events, key=lambda event: event.weight)
            return _unnamed(finding, result.reason, main.diagnosis.hint if main.diagnosis else None)
        return finding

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
            "namer": self.namer and self.namer.state(),
            "hints": self.hints.state(),
            "advice": self.advice,
            "shortest": self.shortest,
            "presence": self.presence,
            "fingerprints": self.fingerprints,
            "sensitivity": self.sensitivity,
        }
        save_state(state, path)

    def __repr__(self) -> str:
        return f"<Model {self.summary.method}: {len(self.layout.names)} channels. {self.summary.calibration.statement}>"

    def _repr_html_(self) -> str:
        from keelwatch.report.notebook import model_html

        return model_html(self.summary)

    def engine(self) -> Engine:
        """A fresh engine for one mission: scores, without events."""
        detectors: dict[str, Detector] = {"method": self.detector, "sensors": self.sensors}
        thresholds = self.summary.calibration.thresholds
        if self.namer:
            detectors |= {name: view for name, view in self.namer.views.items() if name in thresholds}
        return Engine(self.layout, detectors, thresholds)

    def _stream(self, observe: Callable[[Readings, Bools], None] | None) -> Stream:
        coverage = Coverage(self.layout, self.shortest, self.presence, self.summary.blind)
        episodes = Episodes(self.layout, self._explain, self.advice, self.namer.procedure_rows if self.namer else 0)
        return Stream(self.engine(), coverage, episodes, self.options, observe)

    def _replay(self, recording: Recording) -> Iterator[Readings]:
        engine = self.engine()
        yield from engine.push(recording)
        yield from engine.close()

    def _explain(self, event: Event, recent: Frames, from_start: bool) -> Finding:
        rows = recent.between(event.start, event.end)[-DIAGNOSIS_ROWS:]
        finding = Finding(HEALTHY, "", {HEALTHY: 0.0})
        if self.namer:
            finding = self.namer.name(recent, [event], from_start=from_start)
        elif isinstance(self.detector, Diagnoser):
            finding = self.detector.diagnose(rows)
        if finding.label in RESERVED:
            return _unnamed(finding, f"{event.evidence[0]}.", self.hints.hint(event, rows))
        return finding


def _unnamed(finding: Finding, seen: str, hint: str | None) -> Finding:
    """The diagnosis of an alarm that no example accounts for."""
    reason = f"{seen} {finding.reason}" if finding.label == UNKNOWN else seen
    return Finding(UNKNOWN, reason, finding.probabilities, hint=finding.hint or hint)


def _namer(state: State, layout: Layout) -> "Namer":
    from keelwatch.diagnosis.namer import Namer  # here, so that a model without examples opens sooner

    return Namer.from_state(state, layout)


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
            "namer": state["namer"] and _namer(state["namer"], layout),
            "hints": Hints(layout, **state["hints"]),
        }
        model = Model(**state | built)
        # Parts that do not fit each other show on the first row, and that must not be in mid-mission.
        blank = Channel(np.zeros(1), np.full(1, np.nan))
        model.stream().close(Recording(dict.fromkeys(layout.names, blank)))
    except (ArithmeticError, AttributeError, LimitError, LookupError, TypeError, ValueError) as error:
        raise damaged(path) from error
    return model
