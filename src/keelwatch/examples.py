"""Labelled logs: examples of faults, healthy spans, and the rule that keeps the two apart."""

import glob
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from keelwatch.errors import FitError, ReadError, UsageError
from keelwatch.logs import Source, find_logs, read_chosen
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.sources import by_name, each_log, is_groupby, is_table, mission_name, missions_in
from keelwatch.methods.finding import RESERVED
from keelwatch.support.types import Progress, no_progress
from keelwatch.support.words import duration, listing


@dataclass(frozen=True)
class Span:
    """A log from `start` to `end` (s from its start; by default, throughout).

    Among the healthy logs, it says that only this part is healthy.
    """

    log: Source
    _: KW_ONLY
    start: float | None = None
    end: float | None = None
    group: str | None = None
    """A day, a session or a vehicle, whose logs `evaluate` holds out together."""

    def __post_init__(self) -> None:
        first, last = self.limits
        if not first < last:
            raise UsageError(f"A span must end after it starts, but this one runs from {first:g} to {last:g} s.")

    @property
    def limits(self) -> tuple[float, float]:
        """The start and the end, which is infinite if left open."""
        return self.start or 0.0, math.inf if self.end is None else self.end

    @property
    def whole(self) -> bool:
        """Whether it is the log throughout."""
        return self.limits == (0, math.inf)

    def overlaps(self, other: Span) -> bool:
        """Whether two spans of one log share more than an instant."""
        return self.limits[0] < other.limits[1] and other.limits[0] < self.limits[1]

    def cut(self) -> Recording:
        """This part of a log that has been read, on the log's own clock."""
        log: Recording = self.log
        return log if self.whole else log.between(*self.limits)


@dataclass(frozen=True)
class Example(Span):
    """A log that shows `fault`, from `start` to `end` (s from its start; by default, throughout)."""

    fault: str
    _: KW_ONLY
    severity: float | None = None

    def __post_init__(self) -> None:
        if not self.fault.strip() or self.fault.strip().casefold() in RESERVED:
            raise UsageError(f"{self.fault!r} cannot name a fault: {', '.join(RESERVED)} are reserved.")
        if self.severity is not None and not math.isfinite(self.severity):
            raise UsageError(f"The severity of {self.fault} must be a finite number, not {self.severity}.")
        super().__post_init__()


Faults = Mapping[str, Source] | Iterable[Example] | None


@dataclass(frozen=True)
class Missions:
    """Labelled logs, read. All spans of one log, or of copies of it, hold the same `Recording`."""

    healthy: list[Span]
    examples: list[Example]
    notes: list[str]
    """What was left out, and why."""


def read_missions(
    healthy: Iterable[Source] | Source, faults: Faults, reading: ReadOptions, progress: Progress = no_progress
) -> Missions:
    """Read each log once. Nothing that is an example of a fault stays among the healthy logs."""
    spans = [log if isinstance(log, Span) else Span(log) for log in each_log(healthy)]
    given = _each_mission([*spans, *_examples(faults)])
    shelf, by_log = _Shelf(reading), dict[Recording, list[Span]]()
    distinct: list[Span] = []
    for done, source in enumerate(given, 1):
        span = replace(source, log=shelf.read(source.log))
        if span.start and span.start > span.log.duration:
            raise UsageError(
                f"{span.log.name} lasts {duration(span.log.duration)}, but a span of it starts at {span.start:g} s. "
                "Give times in seconds from the log's start."
            )
        if span not in (labelled := by_log.setdefault(span.log, [])):
            labelled.append(span)
            distinct.append(span)
        progress("Reading logs", done / len(given))
    kept, faulty = [], []
    for span in (span for span in distinct if not isinstance(span, Example)):
        others = [other for other in by_log[span.log] if other is not span and other.overlaps(span)]
        if span.whole and any(not isinstance(other, Example) for other in others):
            continue  # the spans say which parts of it are healthy
        if any(isinstance(other, Example) for other in others):
            faulty.append(span.log.name)
        else:
            kept.append(span)
    notes = [f"Given as healthy and as a fault, so used only as a fault: {listing(faulty)}."] if faulty else []
    if shelf.copies:
        notes.append(f"Logs with the same data count as one mission: {listing(shelf.copies)}.")
    if not kept:
        raise FitError(" ".join(["There are no healthy logs to learn from.", *notes, "Give at least one."]))
    return Missions(kept, [span for span in distinct if isinstance(span, Example)], notes)


def _examples(faults: Faults) -> Iterable[Example]:
    """Faults may be given by name, as a dict or as a groupby whose keys are the names."""
    if faults is None:
        return ()
    if is_groupby(faults):
        faults = {mission_name(key): frame for key, frame in (by_name(faults) or {}).items()}
    if isinstance(faults, Mapping):
        return [Example(log, fault) for fault, logs in faults.items() for log in each_log(logs)]
    if is_table(faults):
        raise UsageError('The faults need names. Give {"name": frame}, or frame.groupby() of the column that has them.')
    return faults


def _each_mission(spans: Iterable[Span]) -> list[Span]:
    """A span of a frame that holds several missions stands for that span of each."""
    split: dict[int, list[Source]] = {}
    for span in (spans := list(spans)):
        if id(span.log) not in split:
            split[id(span.log)] = missions_in(span.log)
    return [replace(span, log=log) for span in spans for log in split[id(span.log)]]


class _Shelf:
    """Reads logs, and gives the same `Recording` for the same data, under whatever name it comes."""

    def __init__(self, reading: ReadOptions) -> None:
        self._reading = reading
        self._by_source: dict[Path | int, Recording] = {}
        self._by_ending: dict[bytes, list[Recording]] = {}
        self.copies: list[str] = []

    def read(self, source: Source) -> Recording:
        key = Path(source).resolve() if isinstance(source, str | os.PathLike) else id(source)
        if key not in self._by_source:
            self._by_source[key] = self._original(read_chosen(source, self._reading))
        return self._by_source[key]

    def _original(self, log: Recording) -> Recording:
        # A few channels are enough to tell most logs apart, and the values of the others need not be decoded.
        some = list(log.channels.values())[:: 1 + len(log.channels) // 16]
        ending = b"".join(channel.values[-8:].tobytes() + channel.time[-1:].tobytes() for channel in some)
        alike = self._by_ending.setdefault(ending, [])
        for other in alike:
            if _same(log, other):
                self.copies.append(f"{log.name} and {other.name}")
                return other
        alike.append(log)
        return log


def _same(log: Recording, other: Recording) -> bool:
    return log.channels.keys() == other.channels.keys() and all(
        np.array_equal(channel.values, other.channels[name].values, equal_nan=True)
        and np.array_equal(channel.time, other.channels[name].time)
        for name, channel in log.channels.items()
    )


@dataclass(frozen=True)
class Labels:
    """Labelled logs, not yet read: `fit(labels.healthy, faults=labels.examples)`."""

    healthy: list[Span]
    examples: list[Example]
    paths: list[Path]
    """Every file behind them, the labels file included."""


def logs_at(place: str | Path, folder: Path = Path(), *, skip: Path | None = None) -> list[Path]:
    """The logs that a file, a folder or a glob names, seen from `folder`, but for the file `skip`."""
    place = os.path.expanduser(place)  # noqa: PTH111 (pathlib's raises on a name such as ~draft.csv)
    # macOS spells an accent as two characters, and other systems as one.
    exact = [name for name in (place, normalize("NFC", place), normalize("NFD", place)) if (folder / name).exists()]
    matches = exact[:1] or sorted(glob.glob(place, root_dir=folder, recursive=True))  # noqa: PTH207
    if not matches:
        raise ReadError(f"There is no file or folder {folder / place}. Check the name.")
    logs = find_logs([folder / match for match in matches])
    return [log for log in logs if skip is None or log.resolve() != skip.resolve()]
