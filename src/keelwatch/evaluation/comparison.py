"""What `evaluate` returns."""

import os
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from keelwatch.evaluation import tables
from keelwatch.evaluation.folds import Trial
from keelwatch.evaluation.metrics import Detection, Diagnosis, conditions
from keelwatch.evaluation.outcomes import Outcome
from keelwatch.methods.finding import HEALTHY
from keelwatch.support.files import protect_inputs
from keelwatch.support.words import count, duration


@dataclass(frozen=True)
class Performance:
    """How one method did on the missions that it had not seen."""

    detection: Detection
    diagnosis: Diagnosis | None
    """None for a peer, and where there are no examples of faults."""
    outcomes: list[Outcome] = field(repr=False)

    @property
    def statement(self) -> str:
        """The counts that matter most, in a sentence that follows the method's name."""
        healthy, *faults = self.detection.confusion.counts
        text = f"raised a false alarm on {healthy[1]:,} of {_healthy([outcome.trial for outcome in self.outcomes])}"
        if faults:
            text += f" and found {sum(row[1] for row in faults):,} of {count(sum(map(sum, faults)), 'fault')}"
        if self.diagnosis:
            right = sum(outcome.label == outcome.trial.truth for outcome in self.outcomes)
            text += f". Asked for a name, it was right {count(right, 'time')} in {len(self.outcomes):,}"
        return f"{text}."

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        return {
            "detection": asdict(self.detection),
            "diagnosis": self.diagnosis and asdict(self.diagnosis),
            "outcomes": [outcome.to_dict() for outcome in self.outcomes],
        }


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Methods and peers, cross-validated on the same folds."""

    trials: list[Trial]
    methods: dict[str, Performance]
    peers: dict[str, Performance]
    """The general detectors and, for a like comparison, the default method without its examples."""
    failures: dict[str, str]
    """Why a method or a peer could not run."""
    first_row: Diagnosis | None
    """The control: what the first row of each log gives away. None without examples of faults."""
    warnings: list[str]
    """Poor results, and reasons to doubt the figures."""
    notes: list[str]

    @property
    def everyone(self) -> dict[str, Performance]:
        """The methods, and then the peers."""
        return self.methods | self.peers

    @property
    def folds(self) -> int:
        """How many there were, which is fewer than asked if there are fewer missions."""
        return len({trial.fold for trial in self.trials})

    @property
    def counts(self) -> dict[str, int]:
        """The number of logs or spans of each condition."""
        tally = Counter(trial.truth for trial in self.trials)
        return {name: tally[name] for name in conditions(self.trials)}

    @property
    def scope(self) -> str:
        """What was tested, in words."""
        faults = len(self.counts) - 1
        logs = {trial.span.log for trial in self.trials}
        examples = f"{count(len(self.trials) - self.counts[HEALTHY], 'example')} of {count(faults, 'fault')}"
        return (
            f"{count(len(logs), 'log')} ({duration(sum(log.duration for log in logs))}) in {self.folds} folds, with "
            f"{_healthy(self.trials)} and {examples if faults else 'no faults'}"
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what `keelwatch evaluate --json` prints."""
        return {
            "folds": self.folds,
            "counts": self.counts,
            "methods": {name: performance.to_dict() for name, performance in self.methods.items()},
            "peers": {name: performance.to_dict() for name, performance in self.peers.items()},
            "failures": self.failures,
            "first_row": self.first_row and asdict(self.first_row),
            "warnings": self.warnings,
            "notes": self.notes,
        }

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the comparison and the confusion matrices as one self-contained HTML page."""
        from keelwatch.report.page import write_page  # here, so that the figures alone do not wait for Jinja

        protect_inputs(path, (source for trial in self.trials for source in trial.span.log.paths))
        return write_page("evaluation.html", path, evaluation=self, tables=tables)

    def __repr__(self) -> str:
        return f"<Evaluation of {', '.join(self.everyone)} on {self.scope}>"


def _healthy(trials: list[Trial]) -> str:
    whole = [trial.span.whole for trial in trials if trial.truth == HEALTHY]
    return count(len(whole), "healthy log" if all(whole) else "healthy span")
