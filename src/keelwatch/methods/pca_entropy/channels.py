"""Which of the user's channels play the paper's parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from keelwatch.errors import FitError, UsageError
from keelwatch.logs.recording import matching
from keelwatch.methods.base import Training
from keelwatch.methods.pca_entropy.throttle import is_held
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import FINEST_STEP, Column, Layout
from keelwatch.support.types import Floats
from keelwatch.support.words import listing
from keelwatch.vehicle.names import BATTERY, drive_quantity, name_words
from keelwatch.vehicle.roles import Role
from keelwatch.vehicle.units import conversion

CHAIN = ("vibration", "current", "rpm", "input_voltage")
PARTS = (*CHAIN, "battery_voltage", "throttle")


@dataclass(frozen=True)
class Channels:
    """The channels that the method reads, by their columns in the layout."""

    chain: list[int]
    """Two to four columns that go through PCA. The first two span the plane."""
    parts: dict[str, int]
    """The column of each of `PARTS` that the logs have."""

    @property
    def is_thruster(self) -> bool:
        """Whether the plane is the paper's, so that its rules apply."""
        return self.chain[:2] == [self.parts.get("vibration"), self.parts.get("current")]

    @property
    def chain_parts(self) -> list[str]:
        """The part that each column of the chain plays, or "" for none."""
        by_column = {column: part for part, column in self.parts.items()}
        return [by_column.get(column, "") for column in self.chain]


def choose_channels(training: Training) -> tuple[Channels, list[str]]:
    """Map by option, and then by name or unit. Also gives notes on what was chosen."""
    names, columns = training.layout.names, training.layout.columns
    if not (fast := _fast_columns(training.layout)):
        rate = max(max(column.wave, 1) for column in columns) / training.layout.step
        raise FitError(
            f"The logs are too slow for pca-entropy: their fastest channel has {rate:.3g} samples a second, and "
            f"it needs raw signals at over {1 / FINEST_STEP:g} (the paper has 1,000). "
            "Log faster, or use the default method."
        )
    parts, notes = find_parts(training)
    chain = [parts[part] for part in CHAIN if part in parts]
    if not Channels(chain, parts).is_thruster:
        others = [i for i in fast if i not in parts.values() and not columns[i].optional]
        chain = [*chain, *_by_fisher_score(training, others)][: len(CHAIN)]
        if len(chain) < 2:
            raise FitError(
                f"pca-entropy needs two channels for its plane, and found only {names[(chain or fast)[0]]}. "
                "Name them with --option vibration=NAME --option current=NAME, or use the default method."
            )
        notes.append(
            f"The logs lack the paper's vibration and current, so the plane is {names[chain[0]]} against "
            f"{names[chain[1]]}. To choose, give --option vibration=NAME --option current=NAME."
        )
    if not {*chain[:2]} & {*fast}:
        raise FitError(
            f"{names[chain[0]]} and {names[chain[1]]} are too slow for pca-entropy, which needs over "
            f"{1 / FINEST_STEP:g} samples a second. Choose from {listing(names[i] for i in fast)} with "
            "--option vibration=NAME."
        )
    if renamed := [f"{names[parts[part]]} as {part}" for part in PARTS if part in parts and names[parts[part]] != part]:
        notes.insert(0, f"pca-entropy reads {listing(renamed)}.")
    read = {*chain, *parts.values(), *vibration_axes(training.layout, parts, training.options)}
    unread = [column.name for i, column in enumerate(columns) if column.role is Role.RESPONSE and i not in read]
    if unread:
        notes.append(f"pca-entropy reads four channels. Only a stuck or silent sensor shows in: {listing(unread)}.")
    return Channels(chain, parts), notes


def find_parts(training: Training) -> tuple[dict[str, int], list[str]]:
    """The column of each of `PARTS` that an option, a name or a unit gives, and notes on those left in doubt."""
    layout = training.layout
    parts, notes = _asked(training), []
    for part in PARTS:
        found = [i for i, column in enumerate(layout.columns) if _part_of(column) == part and i not in parts.values()]
        if part == "vibration":  # of an accelerometer's axes, any will do
            found = _by_fisher_score(training, [i for i in found if i in _fast_columns(layout)])[:1]
        if part not in parts and len(found) == 1:
            parts[part] = found[0]
        elif part not in parts and found:
            names = listing(layout.names[i] for i in found)
            notes.append(f"Any of {names} could be {part}. Say with --option {part}=NAME.")
    return parts, notes


def vibration_axes(layout: Layout, parts: Mapping[str, int], options: Mapping[str, Any]) -> list[int]:
    """The columns to judge by order, since a fault may show on any axis: all, unless an option names one."""
    fast = _fast_columns(layout)
    if (chosen := parts.get("vibration")) not in fast:
        return []
    others = [i for i in fast if _part_of(layout.columns[i]) == "vibration" and i not in parts.values()]
    return [chosen] if options.get("vibration") else [chosen, *others]


def throttle_columns(training: Training, parts: Mapping[str, int]) -> list[int]:
    """The throttle or, of several commands, those that mostly rest. An autopilot's move to make up for a fault."""
    if "throttle" in parts:
        return [parts["throttle"]]
    commands = [i for i, column in enumerate(training.layout.columns) if _part_of(column) == "throttle"]
    return [i for i in commands if all(is_held(run.values[:, i]).mean() > 0.5 for run in training.healthy)]


def tachometer_factor(layout: Layout, parts: Mapping[str, int]) -> float | None:
    """Hz for each unit of the speed channel, or None if there is none."""
    if "rpm" not in parts:
        return None
    column = layout.columns[parts["rpm"]]
    to_hertz = conversion(column.unit or ("Hz" if "rps" in name_words(column.name) else "rpm"), "Hz")
    return to_hertz[0] if to_hertz else 1 / 60


def _fast_columns(layout: Layout) -> list[int]:
    return [i for i, column in enumerate(layout.columns) if column.wave * FINEST_STEP > layout.step]


def _asked(training: Training) -> dict[str, int]:
    names, parts = training.layout.names, dict[str, int]()
    for part in PARTS:
        if (pattern := training.options.get(part)) is None:
            continue
        if len(found := matching(names, [str(pattern)])) != 1:
            raise UsageError(f"{part}={pattern} must match one channel, not {len(found)}, of: {listing(names, 20)}.")
        if names.index(found[0]) in parts.values():
            raise UsageError(f"{found[0]} is given for two parts. Give {part} a channel of its own.")
        parts[part] = names.index(found[0])
    return parts


def _part_of(column: Column) -> str | None:
    if column.optional:
        return None
    if column.role is Role.COMMAND:
        return "throttle"
    if (part := drive_quantity(column.name, column.unit)) == "voltage":
        return "battery_voltage" if name_words(column.name) & BATTERY else "input_voltage"
    return part


def _by_fisher_score(training: Training, columns: Sequence[int]) -> list[int]:
    """Best first: those whose fluctuation best parts the labelled runs or, with none, is steadiest in health."""
    groups = {"": list(training.healthy)}
    for case in training.cases:
        groups.setdefault(case.fault, []).append(case.faulty)

    def merit(column: int) -> float:
        runs = [[_log_spreads(frames, column) for frames in group] for group in groups.values()]
        if len(groups) == 1:
            return -float(np.concatenate(runs[0]).std())
        levels = [np.array([np.median(run) for run in group]) for group in runs]
        within = np.concatenate([level - level.mean() for level in levels]).var()
        return float(np.concatenate(levels).var() / (within + 1e-4))

    return sorted(columns, key=merit, reverse=True) if len(columns) > 1 else list(columns)


def _log_spreads(frames: Frames, column: int) -> Floats:
    """The logarithm of the deviation in each row in which the channel moves."""
    wave = frames.waves[column]
    moving = wave[np.ptp(wave, axis=1) > 0]
    spreads: Floats = np.log(moving.std(axis=1)) if len(moving) else np.array([-50.0, 0.0])
    return spreads
