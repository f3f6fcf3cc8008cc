"""The indicators: what each means, which marks touch it, and its value in each mission against the first baseline."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keelwatch.errors import UsageError
from keelwatch.logbook.windows import BINS
from keelwatch.support.types import Bools, Floats, State

BASELINE = 8
"""Missions. Their mean has a third of one mission's scatter, and wear has had little time to enter it."""
_LIMPING = 0.4
"""With a thruster that has lost this share, a mission says little of the hull."""
_OVERLAP = 0.1
"""A bin this far outside the baseline's speeds or loads, in logarithms, can still be compared."""


@dataclass(frozen=True)
class Definition:
    """One indicator. One with no unit is a ratio to the baseline, and the others are differences from it."""

    name: str
    label: str
    part: str
    least: float
    """The smallest change that is worth telling."""
    up: str
    down: str
    """What a rise and a fall point to."""
    worse: int = 1
    """The sign of a change for the worse; 0 if either is."""
    unit: str = ""
    limit: float | None = None
    exponent: float | None = None
    """For a curve, the power law to expect of it, until the baseline shows its own."""
    payload: bool = False
    """A payload changes it."""

    @property
    def baseline(self) -> float:
        """Its value in the baseline."""
        return 0.0 if self.unit else 1.0


_LOAD, _SHIFT = "a payload or a new load on the battery", "a payload, shifted ballast or water in the hull"
# The default limits are customary and no more: a cell's life is quoted to 80% of its capacity, and so on.
DEFINITIONS = (
    Definition("drag", "drag", "hull", 0.04, "fouling or something carried outside", "a cleaner hull", limit=1.3,
               exponent=2, payload=True),
    Definition("power_at_speed", "power at a given speed", "hull", 0.05, "more drag, less thrust or a payload",
               "less drag or more thrust", exponent=3, payload=True),
    Definition("power_at_effort", "power at a given effort", "thrusters", 0.05, f"friction in a thruster, or {_LOAD}",
               "a propeller that has lost its grip, or a load taken off", 0, exponent=3, payload=True),
    Definition("idle_power", "power at rest", "payload", 2.0, _LOAD, "a load taken off", unit="W", payload=True),
    Definition("buoyancy", "buoyancy", "hull", 2.0, "lost ballast or added foam", "a payload or water in the hull", 0,
               "% of vertical thrust", payload=True),
    Definition("pitch_trim", "pitch trim", "hull", 1.0, _SHIFT, _SHIFT, 0, "deg", payload=True),
    Definition("roll_trim", "roll trim", "hull", 1.0, _SHIFT, _SHIFT, 0, "deg", payload=True),
    Definition("pitch_moment", "effort to hold the pitch", "hull", 2.0, _SHIFT, _SHIFT, 0, "% of full", payload=True),
    Definition("roll_moment", "effort to hold the roll", "hull", 2.0, _SHIFT, _SHIFT, 0, "% of full", payload=True),
    Definition("battery_resistance", "battery's resistance", "battery", 0.1,
               "an ageing or cold battery, or a poor connector", "a newer or warmer battery", limit=1.5),
    Definition("battery_capacity", "battery's capacity", "battery", 0.05, "a newer or larger battery",
               "an ageing or cold battery", -1, limit=0.8, exponent=0),
    Definition("vibration", "vibration at a given load", "thrusters", 0.15,
               "a chipped propeller, a worn bearing or a loose mount", "a repaired thruster", limit=2.0, exponent=1),
    Definition("hull_pressure", "pressure in the hull", "hull", 40.0, "a lost vacuum or a gassing battery",
               "a hull sealed under vacuum", 0, "hPa"),
)  # fmt: skip
THRUST = Definition(
    "thrust_{n}",
    "thrust",
    "thruster {n}",
    0.04,
    "a new or cleared propeller",
    "a worn or fouled propeller",
    -1,
    "",
    0.8,
)
HOURS = Definition("hours_{n}", "hours run", "thruster {n}", 0, "", "", unit="h")
ALWAYS_LISTED = tuple(definition.name for definition in DEFINITIONS)


@dataclass(frozen=True, eq=False)
class Series:
    """One indicator in each mission; NaN where a log cannot give it."""

    definition: Definition
    values: Floats
    errors: Floats
    """The standard error that each mission shows within itself."""
    relative: bool = False
    """A thruster against its partners. Above 1, it is they that have lost thrust."""


def check_limit(name: str, limit: float | None) -> None:
    """Refuse a limit that no indicator could reach."""
    by_name = {definition.name: definition for definition in (THRUST, *DEFINITIONS, HOURS)}
    if not (definition := by_name.get(re.sub(r"_[1-9]\d?$", "_{n}", name))) or "{" in name:
        known = ", ".join(name.format(n=1) for name in by_name)
        raise UsageError(f"There is no indicator {name!r}. They are {known}, with any thruster's number.")
    if limit is None:
        return
    beyond = limit - definition.baseline
    if not math.isfinite(limit) or not beyond or beyond * definition.worse < 0 or (limit <= 0 and not definition.unit):
        side = {1: "above", -1: "between 0 and", 0: "other than"}[definition.worse]
        scale = f"in {definition.unit}" if definition.unit else "a ratio to the baseline"
        raise UsageError(f"A limit on {name} is {scale}, and must be {side} {definition.baseline:g}, not {limit:g}.")


def baseline_of(usable: Bools) -> Bools:
    """The first missions that may be used."""
    first: Bools = usable & (np.cumsum(usable) <= BASELINE)
    return first


def centre(values: Floats) -> float:
    """The mean without the highest and the lowest, so that one odd mission does not set a baseline."""
    ordered = np.sort(values)
    return float((ordered[1:-1] if len(ordered) > 2 else ordered).mean())


def all_series(measures: Sequence[State], sound: Bools) -> list[Series]:
    """Every indicator that has a baseline, thrusters first."""
    shares, driving = _thrusters(measures, sound)
    found = list(shares)
    for definition in DEFINITIONS:
        is_drag = definition.name == "drag"
        held = _drags(measures, sound) if is_drag else [mission.get(definition.name) for mission in measures]
        if (base := baseline_of(sound & np.array([each is not None for each in held], dtype=bool))).any():
            values, errors = (_level if definition.exponent is None else _curve)(definition, held, base)
            # Drag is measured by the thrust that was asked for, of which a worn propeller gives less.
            found.append(Series(definition, values * driving if is_drag else values, errors))
    return [series for series in found if np.isfinite(series.values).any()]


def _drags(measures: Sequence[State], sound: Bools) -> list[Any]:
    """Each mission's drag curve, under the law of thrust that fits the baseline's missions best."""
    base = np.flatnonzero(baseline_of(sound & np.array(["drags" in mission for mission in measures], dtype=bool)))
    misfits = [[misfit if each else 1.0 for each, misfit in measures[place]["drags"]] for place in base.tolist()]
    law = int(np.log(np.maximum(misfits, 1e-9)).sum(axis=0).argmin()) if misfits else 0
    return [mission["drags"][law][0] if "drags" in mission else None for mission in measures]


def _level(definition: Definition, held: Sequence[list[float] | None], base: Bools) -> tuple[Floats, Floats]:
    values, errors = np.array([each or [np.nan, np.nan] for each in held]).T
    usual = centre(values[base])
    return (values - usual, errors) if definition.unit else (values / usual, errors / usual)


def _curve(definition: Definition, held: Sequence[list[list[float]] | None], base: Bools) -> tuple[Floats, Floats]:
    """Each mission's ratio to the baseline's curve, which is a parabola in logarithms."""
    blank = [[np.nan] * BINS] * 2
    x, y = np.log(np.array([each or blank for each in held]).clip(1e-12)).swapaxes(0, 1)
    x -= x[base].mean()
    y -= (definition.exponent or 0) * x
    terms = np.stack([x, x * x], axis=2)
    # The shape is taken within missions, so that their levels cannot bend it. The ridge keeps it near the power law.
    within = (terms[base] - terms[base].mean(axis=1, keepdims=True)).reshape(-1, 2)
    spread = np.var(y[base], axis=1).mean() * 0.1 + 1e-4
    shape = np.linalg.solve(within.T @ within + spread * np.eye(2), within.T @ y[base].ravel())
    comparable = (x >= x[base].min() - _OVERLAP) & (x <= x[base].max() + _OVERLAP)
    count = np.where(comparable.sum(axis=1) >= BINS / 2, comparable.sum(axis=1), np.nan)
    # Wind, noise and a dead band are a smaller share of a larger load.
    weights = np.where(comparable, np.exp(x * min(definition.exponent or 0, 2)), 0)
    weights /= np.where(np.isnan(count), np.nan, weights.sum(axis=1))[:, None]
    residuals = np.where(comparable, y - terms @ shape, 0)
    means = np.sum(weights * residuals, axis=1)
    errors = np.sqrt(np.sum(weights * (residuals - means[:, None]) ** 2, axis=1) / (count - 1))
    ratios = np.exp(means - centre(means[base]))
    return ratios, ratios * errors


def thrusters_of(measures: Sequence[State]) -> dict[str, State]:
    """By number, each thruster as the latest log that had it describes it."""
    latest = {number: each for mission in measures for number, each in mission.get("thrusters", {}).items()}
    return dict(sorted(latest.items(), key=lambda item: int(item[0])))


def numbered(definition: Definition, number: str, thruster: State) -> Definition:
    """A thruster's own indicator."""
    part = definition.part.format(n=number)
    label = f"{definition.label} {'by' if definition.unit else 'of'} {part} ({thruster['name']})"
    return replace(definition, name=definition.name.format(n=number), label=label, part=part)


def column(measures: Sequence[State], number: str, field: str) -> Floats:
    """One of a thruster's measures in each mission."""
    return np.array([mission.get("thrusters", {}).get(number, {}).get(field) for mission in measures], dtype=float)


def _thrusters(measures: Sequence[State], sound: Bools) -> tuple[list[Series], Floats]:
    """Each thruster against the others on its axes, and the share of the forward thrust that they leave."""
    thrusters, shares = thrusters_of(measures), {}
    for number in thrusters:
        values = column(measures, number, "share")
        if (base := baseline_of(sound & (values > 0))).any():
            shares[number] = values / centre(values[base])
    found, lost, limping = [], np.zeros(len(measures)), np.zeros(len(measures), dtype=bool)
    total = sum(each["forward"] for each in thrusters.values()) or 1.0
    for number, values in shares.items():
        partners = [shares[n] for n in shares if n != number and thrusters[n]["group"] == thrusters[number]["group"]]
        others = np.median(np.nan_to_num(partners, nan=1.0), axis=0) if partners else 1.0
        relative = 1 + values - others
        errors = column(measures, number, "error")
        found.append(Series(numbered(THRUST, number, thrusters[number]), relative, errors, relative=True))
        # Wear lasts, so the median of five missions keeps it, with any step, and drops most of the noise.
        own = np.nan_to_num(1 - relative)
        usual = np.median(sliding_window_view(np.pad(own, 2, mode="edge"), 5), axis=1)
        lost += thrusters[number]["forward"] / total * usual.clip(0)
        limping |= (np.maximum(own, usual) > _LIMPING) & bool(thrusters[number]["forward"])
    return found, np.where(limping, np.nan, 1 - lost)
