"""What a method must provide. Reading, alignment, thresholds, events and storage are shared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from keelwatch.errors import UsageError
from keelwatch.methods.finding import Finding
from keelwatch.signals.folds import Block, split
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, Progress, State, no_progress

if TYPE_CHECKING:
    from keelwatch.methods.residual.effects import Effects


@dataclass(frozen=True, eq=False)
class Case:
    """A labelled example on the grid: the whole log, and the span in which the fault is present."""

    name: str
    frames: Frames
    fault: str
    severity: float | None = None
    start: float | None = None
    end: float | None = None

    @property
    def faulty(self) -> Frames:
        """The rows that show the fault."""
        return self.frames.between(self.start, self.end)


@dataclass(frozen=True, eq=False)
class Training:
    """Everything that a method learns from."""

    layout: Layout
    healthy: Sequence[Frames]
    cases: Sequence[Case] = ()
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    """The method's own options, such as `preset`."""
    progress: Progress = no_progress
    neutrals: Mapping[str, float] = field(default_factory=dict)
    """By channel, the value at which a command asks for nothing, where the vehicle's description says."""

    def folds(self, most: int) -> list[list[Block]]:
        """Split the healthy rows into at most `most` folds: whole missions, or blocks if there are under 3."""
        return split(self.healthy, most)

    def only_options(self, method: str, *allowed: str) -> None:
        """Refuse options that the method does not have."""
        if unknown := sorted(set(self.options) - set(allowed)):
            has = f"It has: {', '.join(allowed)}." if allowed else "It has none of its own."
            raise UsageError(f"The {method} method has no option {', '.join(unknown)}. {has}")


@dataclass(frozen=True, eq=False)
class Scores:
    """A scorer's view of some rows. Arrays of shape (rows, columns) follow the layout's columns."""

    score: Floats
    """Shape (rows,): from 0 up, higher is worse, on a ratio scale; NaN where the row cannot be judged."""
    evidence: Mapping[str, Floats]
    """By kind of departure ("level", "spread", ...), shape (rows, columns), on the scale of `score`; no NaN."""
    expected: Floats | None = None
    """Shape (rows, columns), in the channels' units; NaN where nothing is expected."""
    deviation: Floats | None = None
    """Shape (columns,) or (rows, columns): the healthy standard deviation around `expected`."""
    details: Callable[[], Scores] | None = None
    """Where the per-channel arrays are costly: makes them on demand, and `evidence` may be left empty."""
    wording: Callable[[int, int], Mapping[str, str]] | None = None
    """For a method that words its own evidence: takes a row and a column, and gives a clause for each kind."""
    effects: Effects | None = None
    """From a method that knows how each actuator's weakening would look."""

    def detailed(self) -> Scores:
        """These scores with their per-channel arrays."""
        return self.details() if self.details else self


class Scorer(Protocol):
    """Scores one mission causally, in bounded memory. Any cutting of the rows gives the same scores."""

    def push(self, frames: Frames) -> Scores:
        """Score the next rows (at least one)."""


class Detector(Protocol):
    """What was learned. It is never changed by use."""

    def scorer(self) -> Scorer:
        """A fresh scorer for a new mission."""

    def state(self) -> State:
        """JSON values and arrays for the model file."""


@runtime_checkable
class Diagnoser(Protocol):
    """A detector that can also name the fault."""

    def diagnose(self, frames: Frames) -> Finding:
        """Judge a whole log, or an event's rows, as one case."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """A detector, and the scores that calibrate it."""

    detector: Detector
    held_out: Sequence[Floats]
    """For each healthy mission, shape (rows,): scores from a fit that had not seen the row, or else NaN."""
    threshold: float | None = None
    """A threshold fixed by the method, such as a paper's, in place of the calibrated one."""
    floor: float = 0.0
    """The lowest threshold that makes sense, however quiet the held-out scores are."""
    notes: Sequence[str] = ()
    """What the user should know about this fit."""
    blind: str | None = None
    """Why its silence proves nothing, if so. The model then calls no log healthy."""
    absorbs_outliers: bool = False
    """Its own limits make room for what an unusual healthy mission showed, so the threshold need not."""


class Method(Protocol):
    """A method's package."""

    def fit(self, training: Training) -> Fitted:
        """Learn from the training data."""

    def restore(self, state: State, layout: Layout) -> Detector:
        """Rebuild a detector from its `state()`."""
