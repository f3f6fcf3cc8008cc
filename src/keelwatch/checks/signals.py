"""A vehicle's quantities on one grid: what every check takes."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from keelwatch.checks.finder import FrameFinder
from keelwatch.checks.stall import Stall
from keelwatch.logs.recording import Message, Recording
from keelwatch.logs.vehicle.profiles import ARDUSUB
from keelwatch.methods.evidence import Evidence
from keelwatch.signals.align import Aligner
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Column, Layout
from keelwatch.support import words
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.quantities import Quantity, quantity_named
from keelwatch.vehicle.roles import Role
from keelwatch.vehicle.translation import Translation
from keelwatch.vehicle.units import conversion

_BLOCK_ROWS = 8192
_THINNED_STEP = 0.5
"""Seconds. Telemetry brings most quantities no faster."""
_MOST_MESSAGES = 100_000


@dataclass(frozen=True, eq=False)
class Signals:
    """Consecutive rows, `step` seconds apart. Nothing in a row is later than its time."""

    frames: Frames
    step: float
    columns: Mapping[str, int]
    """The column of each quantity that has been heard of so far."""
    channels: Mapping[str, str]
    """By quantity, the channel in which users find it."""
    vehicle: Vehicle
    log: Recording
    """The latest chunk, for its platform, parameters and notes."""
    messages: Sequence[tuple[int, Message]] = ()
    """What the autopilot said in these rows, each with its row."""
    earlier: Frames | None = None
    """If the frame was found from the outputs, the armed rows that showed it. They may lack the last columns."""

    def __len__(self) -> int:
        return len(self.frames)

    def __contains__(self, quantity: str) -> bool:
        return quantity in self.columns

    def __getitem__(self, quantity: str) -> Floats:
        """Shape (rows,), in the quantity's unit: each row's mean, or the last sample while it stands; else NaN."""
        column = self.columns.get(quantity)
        return np.full(len(self), np.nan) if column is None else self.frames.values[:, column]

    @property
    def time(self) -> Floats:
        """Shape (rows,), in seconds from the log's start."""
        return self.frames.time

    def fresh(self, quantity: str) -> Bools:
        """The rows in which a sample of the quantity came."""
        column = self.columns.get(quantity)
        return np.zeros(len(self), dtype=bool) if column is None else self.frames.fresh[:, column]

    @cached_property
    def armed(self) -> Bools:
        """The rows in which the vehicle runs: all of them, if the log does not say."""
        return self["armed"] > 0 if "armed" in self else np.ones(len(self), dtype=bool)

    @cached_property
    def running(self) -> Bools:
        """The armed rows that tell how the vehicle moves, which those of a stalled recorder do not."""
        return self.armed & ~self.frames.idle

    @cached_property
    def efforts(self) -> Floats:
        """Shape (rows, thrusters): each one's effort from -1 to 1, or NaN."""
        return self.vehicle.efforts(self)

    @cached_property
    def demands(self) -> Floats:
        """Shape (rows, 6): what the efforts ask on each axis, from -1 to 1; NaN while the frame is not known."""
        return self.vehicle.demands(self.efforts) if self.vehicle.thrusters else np.full((len(self), 6), np.nan)

    @cached_property
    def thinned(self) -> tuple[Ints, Signals | None]:
        """The numbers of the rows that fall on each half second, and those rows without messages, if there are any."""
        every = max(1, round(_THINNED_STEP / self.step))
        rows = np.flatnonzero(np.rint(self.time / self.step) % every == 0)
        if not rows.size:
            return rows, None
        frames = Frames(self.time[rows], np.asfortranarray(self.frames.values[rows]), {}, self.frames.idle[rows])
        return rows, replace(self, frames=frames, step=every * self.step, messages=())

    def table(self, quantities: Sequence[str]) -> Floats:
        """Shape (rows, quantities): several quantities side by side."""
        columns = np.array([self.columns.get(quantity, -1) for quantity in quantities])
        return np.where(columns < 0, np.nan, self.frames.values[:, columns])

    def reading(self, quantity: str, row: int) -> str:
        """A quantity's value at `row` as words, in everyday units."""
        shown = self.evidence(quantity, "", row, score=0, onset=0, text="")
        return words.quantity(shown.measured, shown.unit)

    def evidence(
        self,
        quantity: str,
        kind: str,
        row: int,
        *,
        score: float,
        onset: float,
        text: str,
        expected: float | None = None,
    ) -> Evidence:
        """A quantity's value at `row`, in everyday units. `text` says in a clause what it shows."""
        known = known_quantity(quantity)
        factor, offset = conversion(known.unit, known.shown_unit) or (1.0, 0.0)

        def shown(value: float | None) -> float | None:
            return None if value is None or not math.isfinite(value) else words.rounded(value * factor + offset)

        return Evidence(
            channel=self.channels.get(quantity, quantity),
            kind=kind,
            score=words.rounded(score),
            onset=float(onset),
            time=float(self.time[row]),
            measured=shown(self[quantity][row]),
            expected=shown(expected),
            unit=known.shown_unit,
            text=text,
        )


class Sampler:
    """Puts one mission's quantities on the grid. It makes room for each as it is first heard."""

    def __init__(self, table_step: float = 0.0) -> None:
        """`table_step` is a longer step for a log that does not come from an autopilot and is known to be slow."""
        self._table_step = table_step
        self._aligner: Aligner | None = None
        self._columns: dict[str, int] = {}
        self._latest: Translation | None = None
        self._finder, self._stall = FrameFinder(), Stall()
        self._messages: deque[Message] = deque(maxlen=_MOST_MESSAGES)

    def push(self, chunk: Translation, until: float = -math.inf) -> Iterator[Signals]:
        """Blocks of the rows that this chunk finishes. The arguments are as for `Aligner.push`."""
        self._latest = chunk
        self._messages += chunk.log.messages
        if new := [name for name in chunk.quantities if name not in self._columns]:
            self._columns = {name: index for index, name in enumerate([*self._columns, *new])}
            dialect = chunk.dialect
            step = dialect.step if dialect.renames else max(dialect.step, self._table_step)
            step = self._aligner.layout.step if self._aligner else step
            layout = Layout(step, tuple(_column(name, max(dialect.hold, 3.5 * step)) for name in self._columns))
            if self._aligner:
                self._aligner.widen(layout)
            else:
                self._aligner = Aligner(layout, block_rows=_BLOCK_ROWS)
        if self._aligner:
            yield from self._signals(self._aligner.push(Recording(chunk.quantities, name=chunk.log.name), until))

    def close(self) -> Iterator[Signals]:
        """The last rows."""
        if self._aligner:
            # A failsafe may be the last thing that a vehicle logs.
            until = self._messages[-1].time + self._aligner.layout.step if self._messages else -math.inf
            yield from self._signals(self._aligner.push(Recording({}), until=until))
            yield from self._signals(self._aligner.close())

    def _signals(self, blocks: Iterator[Frames]) -> Iterator[Signals]:
        if not (self._aligner and (chunk := self._latest)):
            return
        step, platform = self._aligner.layout.step, chunk.log.platform
        for block in blocks:
            frames = replace(block, idle=self._stall(block, step))
            whole = self._block(frames, step, chunk)
            if not self._finder.seeks(chunk.vehicle, platform):
                yield self._with_messages(whole)
                continue
            dives = platform == ARDUSUB or (not platform and "heave" in whole)
            unknown = self._finder.push(frames, whole.running, self._columns, step, dives=dives)
            yield self._with_messages(replace(whole, frames=frames[:unknown]))
            if unknown < len(frames):
                yield self._with_messages(self._block(frames[unknown:], step, chunk))

    def _block(self, frames: Frames, step: float, chunk: Translation) -> Signals:
        vehicle = self._finder.completed(chunk.vehicle)
        return Signals(frames, step, self._columns, chunk.channels, vehicle, chunk.log, earlier=self._finder.earlier)

    def _with_messages(self, signals: Signals) -> Signals:
        said = []
        while self._messages and self._messages[0].time <= signals.time[-1]:
            message = self._messages.popleft()
            said.append((int(signals.time.searchsorted(message.time)), message))
        return replace(signals, messages=said) if said else signals


def sample(log: Translation, table_step: float = 0.0) -> Signals | None:
    """A whole mission on the grid, or None if it has no known quantity."""
    sampler = Sampler(table_step)
    blocks: Sequence[Signals] = [*sampler.push(log), *sampler.close()]
    if not blocks:
        return None
    firsts = accumulate(map(len, blocks), initial=0)
    said = [(first + row, each) for first, block in zip(firsts, blocks, strict=False) for row, each in block.messages]
    return replace(blocks[-1], frames=Frames.join([block.frames for block in blocks]), messages=said, earlier=None)


def known_quantity(name: str) -> Quantity:
    """The vocabulary's entry for a name that is certain to be in it."""
    quantity = quantity_named(name)
    if quantity is None:
        raise KeyError(name)
    return quantity


def _column(name: str, hold: float) -> Column:
    """Checks judge idle time too, so the arming state is here a setting like any other."""
    quantity = known_quantity(name)
    role = Role.SETTING if quantity.role is Role.ARMED else quantity.role
    if quantity.unit == "rad":
        role = Role.ANGLE  # the mean of angles that wrap within a row would point anywhere
    return Column(name, role, quantity.unit, math.inf if quantity.lasts else hold)
