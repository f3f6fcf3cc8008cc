"""Dividing labelled logs into folds, so that nothing of a mission is both learned from and tested."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from keelwatch.errors import FitError, UsageError
from keelwatch.examples import Example, Span
from keelwatch.logs.recording import Recording
from keelwatch.methods.finding import HEALTHY


@dataclass(frozen=True, eq=False)
class Trial:
    """One healthy log or one example, and the fold that tests it."""

    span: Span
    name: str
    truth: str
    """"healthy" or a fault's name."""
    mission: int
    """Shared by the spans of one log, and by the logs of one group."""
    fold: int


def plan_folds(spans: Sequence[Span], folds: int) -> list[Trial]:
    """Give each of at most `folds` folds a like share of every condition.

    Missions that were given next to each other stay together, as they tend to share a day and a trim.
    """
    if folds < 2:
        raise UsageError(f"Cross-validation needs at least 2 folds, not {folds}.")
    missions = _missions(spans)
    truths = [span.fault if isinstance(span, Example) else HEALTHY for span in spans]
    conditions: dict[int, set[str]] = {}
    for mission, truth in zip(missions, truths, strict=True):
        conditions.setdefault(mission, set()).add(truth)
    if sum(HEALTHY in shown for shown in conditions.values()) < 2:
        raise FitError(
            "Cross-validation needs healthy data from at least 2 missions or groups: one to learn from and one "
            "to test. Give another healthy log."
        )
    alike: dict[tuple[str, ...], list[int]] = {}
    for mission, shown in conditions.items():
        alike.setdefault(tuple(sorted(shown)), []).append(mission)
    fold_of: dict[int, int] = {}
    # Dealing all the healthy missions first leaves some of them outside every fold.
    for kind in sorted(alike, key=lambda kind: (HEALTHY not in kind, kind)):
        dealt = sorted((len(fold_of) + turn) % folds for turn in range(len(alike[kind])))
        fold_of |= zip(alike[kind], dealt, strict=True)
    names = _names(list(dict.fromkeys(span.log for span in spans)))
    return [
        Trial(span, names[span.log], truth, mission, fold_of[mission])
        for span, truth, mission in zip(spans, truths, missions, strict=True)
    ]


def _missions(spans: Sequence[Span]) -> list[int]:
    groups: dict[Recording, str] = {}
    for span in spans:
        if span.group is not None and groups.setdefault(span.log, span.group) != span.group:
            raise UsageError(f"{span.log.name} is in two groups, {groups[span.log]} and {span.group}. Choose one.")
    numbers: dict[Recording | str, int] = {}
    return [numbers.setdefault(groups.get(span.log) or span.log, len(numbers)) for span in spans]


def _names(logs: Sequence[Recording]) -> dict[Recording, str]:
    """Each log's name, or where that is not its alone, its path or its number."""
    repeats = Counter(log.name for log in logs)
    return {
        log: log.name if repeats[log.name] == 1 else str(log.paths[0]) if log.paths else f"{log.name} {number}"
        for number, log in enumerate(logs, 1)
    }
