"""One unit's sheet as plain data, and the verdict that its lines give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from keelwatch.acceptance.limits import CONDITIONS, LABELS, Limit, figures
from keelwatch.signals.orders import Spectrum
from keelwatch.support.words import rounded, series

PASS, FAIL, INCONCLUSIVE, ERROR = "pass", "fail", "inconclusive", "error"
TEXT_COLUMNS = ("unit", "verdict", "reason", "hint")
NUMBER_COLUMNS = tuple(
    name + end for name in LABELS for end in ("", "_min", "_max", *(("_hz", "_order") if name.endswith("tone") else ()))
)
"""Every batch's table has them all, so that tables can be stacked."""


@dataclass(frozen=True)
class Line:
    """One measurement and its limit. Vibration is an RMS value."""

    quantity: str
    """"throttle", "voltage", "current", "rpm", "vibration", "order_1" to "order_8", "other_tone" or "new_tone"."""
    value: float
    """NaN if it could not be measured."""
    unit: str = ""
    channel: str = ""
    limit: Limit | None = None
    frequency: float = math.nan
    order: float = math.nan

    @property
    def label(self) -> str:
        """Its name on the sheet."""
        return LABELS[self.quantity]

    @property
    def shown(self) -> str:
        """The value as it is printed."""
        if self.quantity.endswith("tone") and not self.value:
            return "none"
        return "not measured" if math.isnan(self.value) else figures(self.value)

    @property
    def verdict(self) -> str | None:
        """None if it has no limit."""
        if self.limit is None:
            return None
        if self.value in self.limit:
            return PASS
        return INCONCLUSIVE if math.isnan(self.value) or self.quantity in CONDITIONS else FAIL

    @property
    def position(self) -> float:
        """Where the value lies, from 0 at the low limit (or at zero) to 1 at the high one; NaN without both."""
        if self.limit is None or math.isinf(self.limit.high):
            return math.nan
        low = 0.0 if math.isinf(self.limit.low) else self.limit.low
        return (self.value - low) / (self.limit.high - low) if self.limit.high > low else math.nan

    @property
    def place(self) -> str:
        """A tone's frequency, and its order where its label does not give it."""
        if math.isnan(self.frequency):
            return ""
        named = self.quantity.startswith("order") or math.isnan(self.order)
        return f"{self.frequency:.1f} Hz" + ("" if named else f", order {self.order:.2f}")

    def __str__(self) -> str:
        name = _in_a_sentence(self.label)
        if math.isnan(self.value):
            return f"{name} could not be measured"
        text = f"{name}{f' ({self.place})' if self.place else ''} is {figures(self.value, self.unit)}"
        if self.limit is None or self.verdict == PASS:
            return text
        if self.quantity in CONDITIONS:
            return f"{text}, and the limits are for {self.limit}"
        side, bound = ("under", self.limit.low) if self.value < self.limit.low else ("over", self.limit.high)
        return f"{text}, {side} its limit of {figures(bound, self.unit)}"


@dataclass(frozen=True, eq=False)
class Unit:
    """One thruster's result."""

    name: str
    verdict: str
    """"pass", "fail", "inconclusive", or "error" for a log that could not be read."""
    reason: str
    hint: str = ""
    """What a failure suggests."""
    lines: tuple[Line, ...] = ()
    start: datetime | None = None
    span: tuple[float, float] | None = None
    """The steady stretch that was measured, in seconds."""
    notes: tuple[str, ...] = ()
    spectrum: Spectrum | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: the unit's row in the table. A missing value or limit is None."""
        row: dict[str, Any] = dict(zip(TEXT_COLUMNS, (self.name, self.verdict, self.reason, self.hint), strict=True))
        row |= dict.fromkeys(NUMBER_COLUMNS)
        for line in self.lines:
            limit = line.limit or Limit()
            values = {"": line.value, "_min": limit.low, "_max": limit.high}
            if line.quantity.endswith("tone"):
                values |= {"_hz": line.frequency, "_order": line.order}
            row |= {line.quantity + end: rounded(v) if math.isfinite(v) else None for end, v in values.items()}
        return row


def conclude(lines: Sequence[Line], alarm: str | None, doubt: str | None) -> tuple[str, str]:
    """The verdict and its reason. Wrong conditions void the limits; then a failure outranks doubt, and doubt a pass."""
    unsure = [line for line in lines if line.verdict == INCONCLUSIVE]
    if wrong := [line for line in unsure if line.quantity in CONDITIONS]:
        return INCONCLUSIVE, _sentence(wrong)
    if failed := [line for line in lines if line.verdict == FAIL]:
        return FAIL, _sentence(failed)
    if alarm:
        return FAIL, f"Its means are within the limits, but it alarmed during the run. {alarm}"
    if doubt or unsure:
        return INCONCLUSIVE, doubt or _sentence(unsure)
    if not any(line.verdict for line in lines if line.quantity not in CONDITIONS):
        return INCONCLUSIVE, "No limit applies to it."
    return PASS, "Every measurement is within its limits."


def _in_a_sentence(label: str) -> str:
    return label if label.isupper() else label.lower()


def _sentence(lines: Sequence[Line], most: int = 3) -> str:
    text = "; ".join(map(str, lines[:most]))
    rest = f" See also {series(_in_a_sentence(line.label) for line in lines[most:])}." if lines[most:] else ""
    return f"{text[0].upper()}{text[1:]}.{rest}"
