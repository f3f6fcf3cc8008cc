"""A fitted model: it joins the stages, from a log to a verdict."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from keelwatch.alarms.coverage import Coverage, Usual
from keelwatch.alarms.events import ANOMALY, Event
from keelwatch.alarms.mismatch import mismatch
from keelwatch.alarms.verdict import Verdict, conclude
from keelwatch.checks.leak import LEAK
from keelwatch.diagnosis.episodes import DIAGNOSIS_ROWS, Episodes
from keelwatch.diagnosis.hints import Hints
from keelwatch.errors import LimitError
from keelwatch.logs import Source
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording
from keelwatch.methods import method_named
from keelwatch.methods.base import Detector, Diagnoser
from keelwatch.methods.finding import HEALTHY, INCONCLUSIVE, RESERVED, UNKNOWN, Finding
from keelwatch.methods.residual.detector import ResidualDetector
from keelwatch.methods.sensors import SensorChecks
from keelwatch.model.checker import Checker
from keelwatch.model.engine import Detectors, Engine
from keelwatch.model.migration import migrate
from keelwatch.model.result import Result
from keelwatch.model.sides import Sides
from keelwatch.model.storage import ModelFile, damaged, load_state, save_state
from keelwatch.model.stream import Judge, Stream
from keelwatch.model.summary import Summary
from keelwatch.model.timeline import Timeline
from keelwatch.signals.align import align
from keelwatch.signals.fingerprint import fingerprint, opening_of
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import State
from keelwatch.support.words import count, duration, listing
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.names import names_a_leak
from keelwatch.vehicle.roles import JUDGED, Role
from keelwatch.vehicle.translation import Translation

if TYPE_CHECKING:
    from keelwatch.diagnosis.namer import Namer

_FEWEST_TO_VOUCH = 3
"""With fewer healthy missions, nothing outvotes a fault in one of them, and it is learned as normal."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Checker):
    """What one vehicle looks like when healthy. Made by `fit` or `load`, and never changed by use."""

    summary: Summary
    layout: Layout
    detector: Detector
    sensors: SensorChecks
    namer: Namer | None
    """None if there were no examples, or if the method names faults itself."""
    hints: Hints
    shortest: int
    """Rows in the shortest healthy mission."""
    presence: list[float]
    """Per column, the share of rows with data that three healthy missions in four reached."""
    fingerprints: list[str]
    """Of the healthy missions, so that they can be told from unseen ones."""
    openings: list[str] | None
    """Of the same missions. Few other logs begin alike, so few need aligning a second time for a fingerprint."""
    sensitivity: State | None = None

    def diagnose(self, log: Source) -> Finding:
        """Name the fault, taking the whole log as one case."""
        result = self.check(log)
        main, anomalies = result.main_event, [event for event in result.events if event.kind == ANOMALY]
        finding = Finding(HEALTHY, result.reason, {HEALTHY: float(not result.events)})
        if self.namer:
            finding = self.namer.name(align(result.log, self.layout), anomalies)
        elif isinstance(self.detector, Diagnoser) and (result.coverage or anomalies):
            finding = self.detector.diagnose(align(result.log, self.layout))
        elif result.verdict == "inconclusive":
            return Finding(INCONCLUSIVE, result.reason)
        if result.verdict == "inconclusive":
            return Finding(INCONCLUSIVE, result.reason, finding.probabilities)
        if main and main.kind == LEAK and not names_a_leak(finding.label):
            return Finding(LEAK, result.reason, finding.probabilities if self.namer else {})
        if main and finding.label in RESERVED:
            # Something alarmed, so whatever the examples say, it is not healthy.
            return _unnamed(finding, result.reason, (main.diagnosis and main.diagnosis.hint) or main.summary)
        return finding

    def was_fitted_on(self, log: Recording) -> int | None:
        """Which of the healthy missions this log is, if any. It must have been translated, as a result's log is."""
        if self.openings is not None and opening_of(log, self.layout) not in self.openings:
            return None
        digest = fingerprint(align(log, self.layout))
        return self.fingerprints.index(digest) if digest in self.fingerprints else None

    def save(self, path: ModelFile) -> None:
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
            "openings": self.openings,
            "sensitivity": self.sensitivity,
            "vehicle": self.vehicle and self.vehicle.state(),
            "baselines": self.baselines,
        }
        save_state(state, path)

    def __repr__(self) -> str:
        return f"<Model {self.summary.method}: {len(self.layout.names)} channels. {self.summary.calibration.statement}>"

    def _repr_html_(self) -> str:
        from keelwatch.report import model_html

        return model_html(self.summary)

    @property
    def detectors(self) -> Detectors:
        """All that it scores with."""
        detectors: dict[str, Detector] = {"method": self.detector, "sensors": self.sensors}
        thresholds = self.summary.calibration.thresholds
        if self.namer:
            detectors |= {name: view for name, view in self.namer.views.items() if name in thresholds}
        return Detectors(self.layout, detectors, thresholds)

    def _judge(self) -> Judge:
        usual = Usual(self.shortest, np.array(self.presence), self.sensors.low, self.sensors.high, self.summary.blind)
        episodes = Episodes(self.layout, self._explain, self.advice, self.namer.procedure_rows if self.namer else 0)
        sides = Sides(self.detector) if isinstance(self.detector, ResidualDetector) else None
        return Judge(Engine(self.detectors), Coverage(self.layout, usual), episodes, sides)

    def _conclude(self, stream: Stream, log: Recording, events: tuple[Event, ...], close_call: str | None) -> Verdict:
        assert stream.judge is not None
        coverage, mission = stream.judge.coverage, self.was_fitted_on(log)
        unfit = mismatch(log, self.layout, self.summary.roles)
        doubt = (foreign := stream.other_vehicle) or unfit or coverage.doubt()
        remarks = [foreign or (coverage.unjudged() if events or not doubt else None), close_call]
        if events and coverage.missing and not foreign:
            remarks.append(f"There was too little data to judge {listing(coverage.missing, 4)}.")
        if mission is not None:
            remarks.append("The model was fitted on this log, so it is no fair test.")
            if len(self.fingerprints) < _FEWEST_TO_VOUCH:
                doubt = doubt or "There were too few other healthy missions to compare it with."
        cleared = f"No channel left its healthy range in the {duration(coverage.seconds)} that were judged."
        remarks += stream.monitor.thrusters.remarks()
        return conclude(events, doubt=doubt, cleared=cleared, remarks=remarks)

    def _result(self, stream: Stream, seen: Translation, events: tuple[Event, ...], timeline: Timeline) -> Result:
        assert stream.judge is not None
        result, coverage = super()._result(stream, seen, events, timeline), stream.judge.coverage
        absent = list(dict.fromkeys([*coverage.missing, *coverage.unseen]))
        watched = [self.layout.names[column] for column in self.layout.having(*JUDGED, Role.FLAG)]
        watched = [name for name in watched if name not in absent]
        sensitivity = self.sensitivity and self.sensitivity | {
            "channels": {name: row for name, row in self.sensitivity["channels"].items() if name not in absent}
        }
        return replace(
            result,
            coverage=coverage.share,
            missing=tuple(coverage.missing),
            checked=(*result.checked, *[f"{count(len(watched), 'channel')} against healthy missions"][: len(watched)]),
            unchecked=(*result.unchecked, *[f"{listing(absent)} (too little data)"][: len(absent)]),
            summary=self.summary,
            detectors=self.detectors,
            sensitivity=sensitivity,
        )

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


def _namer(state: State, layout: Layout) -> Namer:
    from keelwatch.diagnosis.namer import Namer  # here, so that a model without examples opens sooner

    return Namer.from_state(state, layout)


def load(path: ModelFile) -> Model:
    """Open a model file. No code in it is run."""
    stored, version = load_state(path)
    try:
        state = migrate(stored, version)
        layout, summary = Layout.from_state(state["layout"]), Summary.from_dict(state["summary"])
        built: State = {
            "summary": summary,
            "layout": layout,
            "options": ReadOptions(**state["options"]),
            "detector": method_named(summary.method).restore(state["detector"], layout),
            "sensors": SensorChecks(layout, **state["sensors"]),
            "namer": state["namer"] and _namer(state["namer"], layout),
            "hints": Hints(layout, **state["hints"]),
            "vehicle": state["vehicle"] and Vehicle.from_state(state["vehicle"]),
        }
        model = Model(**state | built)
        # Parts that do not fit each other show on the first row, and that must not be in mid-mission.
        blank = Channel(np.zeros(1), np.full(1, np.nan))
        model.stream().close(Recording(dict.fromkeys(layout.names, blank)))
    except (ArithmeticError, AttributeError, LimitError, LookupError, TypeError, ValueError) as error:
        raise damaged(path) from error
    return model
