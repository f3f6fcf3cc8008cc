"""Changes as sentences."""

from collections.abc import Sequence
from dataclasses import replace

from keelwatch.logbook.records import Change, Forecast, Indicator
from keelwatch.support.words import count


def amount(size: float, unit: str) -> str:
    """The size of a change, without its sign."""
    if not unit:
        return f"{100 * abs(size):.0f}%" if abs(size) >= 0.02 else f"{100 * abs(size):.2g}%"
    return f"{float(f'{abs(size):.2g}'):g}{'' if unit.startswith('%') else ' '}{unit}"


def missions_left(forecast: Forecast, unit: str = "") -> str:
    """A forecast as a sentence."""
    limit = f"its limit of {forecast.limit:g} {unit}" if unit else f"its limit, {forecast.limit:.0%} of the baseline"
    if not forecast.missions:
        return f"It has reached {limit}."
    span = f"{forecast.low} or more" if forecast.high is None else f"{forecast.low} to {forecast.high}"
    return (
        f"At this rate it reaches {limit}{'' if unit else ','} in about {count(forecast.missions, 'mission')} ({span})."
    )


def explained(changes: Sequence[Change], indicators: Sequence[Indicator]) -> list[Change]:
    """Each change with its sentence. One comes with the cause that it points to alone, and others can narrow that."""
    by_name, told = {indicator.name: indicator for indicator in indicators}, []
    for change in changes:
        indicator, (part, cause) = by_name[change.indicator], _cause(change, changes)
        size, rises = amount(change.size, indicator.unit), change.size > 0
        if change.kind == "step":
            text = f"{'rose' if rises else 'fell'} by {size} at {change.log}"
        elif change.until:
            text = f"{'rose' if rises else 'fell'} by {size} from {change.log} to {change.until}"
        else:
            text = f"has {'risen' if rises else 'fallen'} by {size} since {change.log}"
        if change.rate:
            text += f", {amount(change.rate, indicator.unit)} a mission"
        why = f"Mark {change.mark} accounts for it." if change.mark else f"That points to {cause}."
        left = f" {missions_left(change.forecast, indicator.unit)}" if change.forecast else ""
        told.append(replace(change, part=part, summary=f"The {indicator.label} {text}. {why}{left}"))
    return told


_BY_PAYLOAD = "drag", "power_at_speed", "power_at_effort", "buoyancy", "pitch_trim", "roll_trim"


def _cause(change: Change, changes: Sequence[Change]) -> tuple[str, str]:
    """The part and the cause. Power at rest tells a payload from the hull, and the balance tells a propeller."""
    if change.kind == "trend":
        return change.part, "fouling" if change.indicator == "drag" and change.worse else change.summary
    steps = {other.indicator: other for other in changes if other.kind == "step" and other.mission == change.mission}
    if "idle_power" in steps and change.indicator in _BY_PAYLOAD:
        return "payload", "a payload that was " + ("fitted" if steps["idle_power"].size > 0 else "taken off")
    thrust = next((other for name, other in steps.items() if name.startswith("thrust_")), None)
    if thrust and change.indicator in ("power_at_speed", "power_at_effort", "vibration"):
        return thrust.part, f"{thrust.summary} on {thrust.part}"
    return change.part, change.summary
