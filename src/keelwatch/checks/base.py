"""What a check must provide. Alignment, alarms, events and the verdict are shared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from keelwatch.checks.signals import Signals
from keelwatch.methods.evidence import Evidence
from keelwatch.support.types import Floats, State
from keelwatch.support.words import duration, listing, series

_NAMED = 3
LEAST_COVERAGE = 0.75
"""The share of the armed time that must be judged before a mission is called healthy, with a model or without."""


def not_judged(seconds: float, share: float, cause: str) -> str | None:
    """How much of a mission went unjudged and why, unless that is under a hundredth."""
    if share >= 1:
        return f"None of it could be judged, because {cause}."
    return f"{duration(seconds)} ({share:.0%}) could not be judged, because {cause}." if share >= 0.01 else None


@dataclass(frozen=True, kw_only=True)
class Cause:
    """What a check says of a fault, in a pilot's words."""

    kind: str
    """Such as "leak" or "weak thruster". It is the diagnosis's label, and the key of the user's own advice."""
    part: str
    """Such as "hull" or "thruster 5"."""
    summary: str
    """A whole sentence that says what happened, and when."""
    brief: str
    """The same in at most 40 ASCII characters, for a ground station's status line."""
    action: str
    """A whole sentence that says whether to surface, and what to check."""
    advice: str
    """"continue", "repair" or "return"."""
    evidence: tuple[Evidence, ...]
    """At least one, most telling first."""
    explains: bool = False
    """It disturbs the whole vehicle, so it leads over whatever a model finds unusual."""


@dataclass(frozen=True, eq=False)
class Symptom:
    """How strongly some rows show one fault. A symptom that a check leaves out scores 0."""

    key: str
    """Alarms with the same key, less than 10 s apart, make one event."""
    score: Floats
    """Shape (rows,). The alarm is raised above 1 and released below 0.7; NaN leaves it as it is."""
    cause: Callable[[int, float], Cause]
    """Takes the event's latest row among these, and the time at which it began. It must use no later row."""


@dataclass(frozen=True)
class Scope:
    """What a check could and could not rule out in a mission."""

    checked: tuple[str, ...] = ()
    """Short noun phrases, such as "leaks"."""
    unchecked: tuple[str, ...] = ()
    """The same with the reason, such as "leaks (no leak detector is logged)"."""

    @property
    def in_brief(self) -> str:
        """The first few of the things that were checked, for a verdict's sentence."""
        return series(self.checked) if len(self.checked) <= _NAMED + 1 else listing(self.checked, _NAMED)


class Check:
    """Follows one mission causally, in bounded memory. Any cutting of the rows gives the same symptoms."""

    name: ClassVar[str]
    """Its key among a model's baselines."""
    voided_by: ClassVar[str | None] = None
    """An earlier check's name and symptom, such as "sensors frozen gyro", during which its own mean nothing."""

    def __init__(self, baseline: State | None = None) -> None:
        self.baseline = baseline or {}

    @classmethod
    def learn(cls, missions: Sequence[Signals]) -> State:
        """What whole healthy missions teach it about the vehicle, as JSON values and arrays."""
        return {}

    def push(self, signals: Signals) -> Sequence[Symptom]:
        """Judge the next rows (at least one)."""
        raise NotImplementedError

    def scope(self) -> Scope:
        """What it has been able to check so far."""
        raise NotImplementedError
