"""The time grid and the channels on it, as learned from the healthy logs."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from keelwatch.errors import FitError, LimitError
from keelwatch.limits import MAX_MODEL_CHANNELS, MAX_ROW_SAMPLES
from keelwatch.signals.roles import full_turn, only_rises
from keelwatch.signals.spectra import periodogram
from keelwatch.signals.survey import Survey, channel_keys
from keelwatch.support.types import Floats, Ints, State
from keelwatch.support.words import duration, listing
from keelwatch.vehicle.guesses import names_a_battery_level, names_a_temperature
from keelwatch.vehicle.quantities import quantity_named
from keelwatch.vehicle.roles import JUDGED, USED, Role

FINEST_STEP = 0.04
"""Seconds. Logs faster than this are judged in windows of about `WINDOW`."""
WINDOW = 0.1
FEWEST_WAVE_SAMPLES = 4
COUNTED_WINDOW, FEWEST_WINDOWS = 64, 30
SHORTEST_HOLD = 1.5
"""Seconds for which any sample stands, so that a model also serves telemetry, which may come only once a second."""


@dataclass(frozen=True)
class Column:
    """One channel's place on the grid."""

    name: str
    role: Role
    unit: str
    hold: float
    """Seconds for which a sample stands before the channel counts as missing."""
    wave: int = 0
    """Samples per row if the channel is fast, and otherwise 0."""
    resolution: float = 0.0
    """The smallest step that the sensor shows."""
    turn: float = 0.0
    """A full turn if the channel is an angle, and otherwise 0."""
    optional: bool = False
    """Whether over a quarter of the healthy missions lacked it."""
    period: float | None = None
    """The usual seconds between its samples in the healthy logs, if that is known."""
    drains: bool = False
    """Its level shows how much has been used, as a battery's voltage does, so only its changes are judged."""
    label: str = ""
    """How a sentence names it, where its name is the vocabulary's and not the user's."""


@dataclass(frozen=True)
class Layout:
    """Row k of the grid sums up the samples in the `step` seconds that end at `k * step`."""

    step: float
    columns: tuple[Column, ...]

    def __post_init__(self) -> None:
        if self.columns and (fastest := max(self.columns, key=lambda column: column.wave)).wave > MAX_ROW_SAMPLES:
            raise LimitError(
                f"{fastest.name} has {fastest.wave:,} samples in {duration(self.step)}, and the limit is "
                f"{MAX_ROW_SAMPLES:,}. Check its time unit, or leave it out with --ignore."
            )

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The channels, in column order."""
        return tuple(column.name for column in self.columns)

    @cached_property
    def periods(self) -> Floats:
        """Each column's usual seconds between samples, but no less than a row; infinite where it is not known."""
        return np.array([max(column.period or math.inf, self.step) for column in self.columns])

    def labelled(self, labels: Mapping[str, str]) -> Layout:
        """The same layout, with labels for the channels of these names."""
        return replace(self, columns=tuple(replace(c, label=labels.get(c.name, "")) for c in self.columns))

    def having(self, *roles: Role) -> Ints:
        """Indices of the columns with any of these roles."""
        return np.array([i for i, column in enumerate(self.columns) if column.role in roles], dtype=np.intp)

    def locate(self, names: Sequence[str]) -> dict[str, int]:
        """The column of each name that has one: by the exact name, or else whatever its case and spacing."""
        exact = {name: self._by_name[name] for name in names if name in self._by_name}
        if len(exact) in (len(names), len(self.columns)):
            return exact
        taken = set(exact.values())
        loose = {name: self._by_key.get(key) for name, key in channel_keys(names).items()}
        return {name: i for name, i in loose.items() if i is not None and i not in taken} | exact

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {key: index for index, key in enumerate(channel_keys(self.names).values())}

    def state(self) -> State:
        """For the model file."""
        columns = [asdict(c) | {"hold": c.hold if math.isfinite(c.hold) else None} for c in self.columns]
        return {"step": self.step, "columns": columns}

    @classmethod
    def from_state(cls, state: State) -> Layout:
        """The inverse of `state`."""
        columns = (c | {"role": Role(c["role"]), "hold": c["hold"] or math.inf} for c in state["columns"])
        return cls(state["step"], tuple(Column(**column) for column in columns))


def plan_layout(
    surveys: Sequence[Survey], roles: Mapping[str, tuple[Role, str]], logs: Sequence[str], *, any_format: bool = False
) -> Layout:
    """Choose the grid's step from the judged channels' rates, and describe each used channel.

    With `any_format`, the channels have the vocabulary's names, and the model is to serve every format of the vehicle.
    """
    used = [(entry, roles[entry.name][0]) for entry in surveys if roles[entry.name][0] in USED]
    periods = sorted(entry.period for entry, role in used if role in JUDGED and entry.periods)
    if not periods:
        found = listing(f"{name} ({role.word})" for name, (role, _) in roles.items())
        raise FitError(
            f"There is no channel to judge in {listing(logs, 3)}, only: {found}. "
            "Give longer logs, or overrule a role with --role NAME=response."
        )
    if len(used) > MAX_MODEL_CHANNELS:
        raise LimitError(
            f"The logs have {len(used):,} channels to judge, and the limit is {MAX_MODEL_CHANNELS:,}. "
            "Choose some with --channels or --ignore."
        )
    period = periods[(len(periods) - 1) // 2]
    samples = 1 if period >= FINEST_STEP else max(round(WINDOW / period), FEWEST_WAVE_SAMPLES)
    # A clock that counts 1, 2, 3 may be counting the samples of a vibration, whose faults are in its spectrum.
    if period == 1 and any(_is_waveform(entry) for entry, role in used if role is Role.RESPONSE):
        samples = COUNTED_WINDOW
    step = float(f"{period * samples:.6g}")
    columns = (_column(entry, role, step, len(logs)) for entry, role in used)
    return Layout(step, tuple(_portable(column) if any_format else column for column in columns))


def _portable(column: Column) -> Column:
    """Telemetry is too slow for spectra, and does not carry all that a log on board holds."""
    quantity = quantity_named(column.name)
    if quantity and quantity.lasts:
        column = replace(column, hold=math.inf, period=None)
    return replace(column, wave=0, optional=column.optional or bool(quantity and quantity.secondary))


def _is_waveform(entry: Survey) -> bool:
    """Whether one narrow line, of a short period, holds much of a long channel's variance."""
    if len(run := entry.runs[0]) < FEWEST_WINDOWS * COUNTED_WINDOW:
        return False
    windows = run[: FEWEST_WINDOWS * COUNTED_WINDOW].reshape(FEWEST_WINDOWS, -1)
    power = periodogram(windows - windows.mean(axis=1, keepdims=True)).mean(axis=0)
    line = 4 + int(power[4:].argmax())
    return bool(line > 4 and power[line - 1 : line + 2].sum() > 0.2 * run[: windows.size].var() > 0)


def _column(entry: Survey, role: Role, step: float, missions: int) -> Column:
    pause = statistics.median(entry.pauses) if entry.pauses else math.inf
    # States are often logged only when they change.
    rare = pause > 5 * entry.period or entry.period > 20 * step or min(map(len, entry.runs)) < 10
    on_change = role is Role.ARMED or (role not in JUDGED and rare)
    samples = round(step / entry.period)
    steps = np.abs(np.concatenate([np.diff(run[:2000]) for run in entry.runs]))
    return Column(
        name=entry.name,
        role=role,
        unit=entry.unit,
        hold=math.inf if on_change else max(3.5 * entry.period, 1.5 * pause, SHORTEST_HOLD),
        wave=samples if samples >= FEWEST_WAVE_SAMPLES and role in (Role.RESPONSE, Role.WANDERER) else 0,
        resolution=float(steps[steps > 0].min()) if steps.any() else 0.0,
        turn=float(full_turn(entry.runs, entry.unit)) if role is Role.ANGLE else 0.0,
        optional=len(entry.runs) < 0.75 * missions,
        period=entry.period if entry.periods and not on_change else None,
        drains=role is Role.WANDERER and _drains(entry),
    )


def _drains(entry: Survey) -> bool:
    accumulates = all(map(only_rises, entry.runs)) and not names_a_temperature(entry.name)
    return accumulates or names_a_battery_level(entry.name, entry.unit)
