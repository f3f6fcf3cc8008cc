"""An evaluation's figures as tables of text, which the terminal and the page both show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from keelwatch.evaluation.intervals import Estimate
from keelwatch.evaluation.metrics import Detection, Diagnosis
from keelwatch.evaluation.outcomes import FAULT, Outcome
from keelwatch.methods.finding import HEALTHY
from keelwatch.support.words import clock

if TYPE_CHECKING:
    from keelwatch.evaluation.comparison import Evaluation

FIRST_ROW = "first row alone"
DETECTION = "Does checking a log raise an alarm on faults, and only on faults?"
DIAGNOSIS = "Is each log given the right name? Precision, recall and F1 are means over the conditions."
PEER_TERMS = (
    "Isolation forest, LOF and one-class SVM see the same channels, smoothed and standardised. Their thresholds "
    "are set like Keelwatch's, from the peaks of held-out healthy missions and with the same false-alarm budget. "
    "They learn from healthy logs alone, and name no faults."
)


@dataclass(frozen=True)
class Cell:
    """A figure and its interval, as text."""

    estimate: Estimate
    value: str
    interval: str
    """Empty where a single value gives none."""

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


@dataclass(frozen=True)
class Measure:
    """A row of a table."""

    field: str
    title: str
    digits: Callable[[float], str] = lambda value: f"{100 * value:.0f}"
    unit: str = "%"


@dataclass(frozen=True)
class Table:
    """Measures down, and methods across."""

    columns: list[str]
    rows: dict[Measure, list[Cell | None]]


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}" if value >= 0.1 else f"{round(value, 3):.1g}"


_ACCURACY, _PRECISION = Measure("accuracy", "Accuracy"), Measure("precision", "Precision")
_RECALL, _F1 = Measure("recall", "Recall"), Measure("f1", "F1")
_DETECTION = (
    Measure("called_healthy", "Faults called healthy"),
    Measure("healthy_alarmed", "Healthy with an alarm"),
    Measure("false_alarms_per_hour", "False alarms an hour", _amount, ""),
    Measure("delay", "Median delay", _amount, " s"),
    Measure("inconclusive", "Inconclusive"),
    *(_ACCURACY, _PRECISION, _RECALL, _F1),
    Measure("auc", "AUC of peak scores"),
)
_DIAGNOSIS = (Measure("called_healthy", "Faults named healthy"), _ACCURACY, _PRECISION, _RECALL, _F1)


def introduced(method: str) -> str:
    """A method's name where it first appears."""
    return f"{method} (the default method)" if method == "residual" else method


def detection_table(evaluation: Evaluation) -> Table:
    """Every method and peer, by its alarms."""
    columns = {name: found.detection for name, found in evaluation.everyone.items()}
    return _table(columns, _DETECTION)


def diagnosis_table(evaluation: Evaluation) -> Table | None:
    """Every method by the names that it gave, beside the control. None if no method named anything."""
    columns = {name: found.diagnosis for name, found in evaluation.methods.items() if found.diagnosis}
    return _table(columns | {FIRST_ROW: evaluation.first_row}, _DIAGNOSIS) if columns and evaluation.first_row else None


def mistakes(outcomes: list[Outcome]) -> dict[str, list[str]]:
    """The logs worth a look, by what went wrong with them."""
    found: dict[str, list[str]] = {"Faults called healthy": [], "False alarms": [], "Inconclusive": []}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.trial.mission):
        trial, verdict = outcome.trial, outcome.verdict
        if verdict != (HEALTHY if trial.truth == HEALTHY else FAULT):
            kind = {HEALTHY: "Faults called healthy", FAULT: "False alarms"}.get(verdict, "Inconclusive")
            found[kind].append(trial.name + (f" from {clock(trial.span.start)}" if trial.span.start else ""))
    return {kind: names for kind, names in found.items() if names}


def _table(columns: Mapping[str, Detection | Diagnosis], measures: tuple[Measure, ...]) -> Table:
    rows: dict[Measure, list[Cell | None]] = {}
    for measure in measures:
        estimates: list[Estimate | None] = [getattr(figures, measure.field) for figures in columns.values()]
        if any(estimates):
            rows[measure] = [_cell(estimate, measure) if estimate else None for estimate in estimates]
    return Table(list(columns), rows)


def _cell(estimate: Estimate, measure: Measure) -> Cell:
    value, low, high = map(measure.digits, (estimate.value, estimate.low, estimate.high))
    return Cell(estimate, value + measure.unit, f"{low}-{high}" if estimate.low < estimate.high else "")
