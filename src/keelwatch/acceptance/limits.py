"""The quantities on a sheet, and the user's own limits for them."""

import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keelwatch.errors import UsageError
from keelwatch.signals.orders import HARMONICS
from keelwatch.support.words import listing, quantity

type LimitSource = str | os.PathLike[str] | Mapping[str, Any] | None

ORDERS = tuple(f"order_{order}" for order in range(1, HARMONICS + 1))
CONDITIONS = ("throttle", "voltage")
"""The limits hold only for a run that meets these, so one that does not is inconclusive."""
LABELS = {
    "throttle": "Throttle",
    "voltage": "Voltage",
    "current": "Current",
    "rpm": "RPM",
    "vibration": "Overall vibration",
    **{name: f"Order {order}" for order, name in enumerate(ORDERS, 1)},
    "other_tone": "Largest other tone",
    "new_tone": "Worst other tone",
}
"""In the order of a sheet. A `new_tone` takes its limit from the good units' spectrum alone."""
_SETTABLE = [name for name in LABELS if name != "new_tone"]
_NOMINAL = {"throttle": 0.001, "voltage": 0.02}
"""A condition that is given as one number holds within this share of it."""


@dataclass(frozen=True)
class Limit:
    """The values that pass, both ends included, in the log's own unit."""

    low: float = -math.inf
    high: float = math.inf

    def __and__(self, other: Limit) -> Limit:
        return Limit(max(self.low, other.low), min(self.high, other.high))

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def __str__(self) -> str:
        if math.isinf(self.low):
            return f"up to {figures(self.high)}"
        return (
            f"at least {figures(self.low)}" if math.isinf(self.high) else f"{figures(self.low)} to {figures(self.high)}"
        )


def figures(value: float, unit: str = "") -> str:
    """A value to four figures, or to three if it is under 1, as vibration usually is."""
    return quantity(float(f"{value:.3g}") if abs(value) < 1 else value, unit)


def read_limits(source: LimitSource) -> dict[str, Limit]:
    """From a TOML file, or a mapping of the same shape."""
    if source is None:
        return {}
    where = "The limits" if isinstance(source, Mapping) else os.fspath(source)
    given = dict(source if isinstance(source, Mapping) else _read(Path(source)))
    if unknown := [str(name) for name in given if name not in _SETTABLE]:
        raise UsageError(
            f"{where}: there is no limit called {listing(unknown)}. Choose from: {listing(_SETTABLE, 20)}."
        )
    if not given:
        raise UsageError(f"{where}: no limit is given. Add one, such as current = [5.5, 6.5].")
    return {name: _limit(name, value, where) for name, value in given.items()}


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot read the limits in {path}: {error}. Check the path, and that it is TOML in UTF-8."
        ) from error


def _limit(name: str, value: Any, where: str) -> Limit:
    if _is_number(value) and name in _NOMINAL:
        margin = _NOMINAL[name] * abs(value)
        return Limit(value - margin, value + margin)
    if _is_number(value) and name != "rpm":
        value = {"max": value}
    if isinstance(value, list | tuple) and len(value) == 2:
        value = {"min": value[0], "max": value[1]}
    if not (
        isinstance(value, Mapping) and value and {*value} <= {"min", "max"} and all(map(_is_number, value.values()))
    ):
        lone = "" if name == "rpm" else "a number, "
        raise UsageError(f"{where}: {name} must be {lone}[low, high] or {{min = low, max = high}}, not {value!r}.")
    limit = Limit(value.get("min", -math.inf), value.get("max", math.inf))
    if limit.low > limit.high:
        raise UsageError(f"{where}: the low limit of {name} is above its high one. Swap them.")
    return limit


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
