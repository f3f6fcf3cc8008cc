"""Whether a vehicle file agrees with a whole log. Signs and sides in real tables cannot be trusted."""

from collections.abc import Iterator

import numpy as np

from keelwatch.errors import ChannelError, UsageError
from keelwatch.logs.recording import Recording, name_key
from keelwatch.support.types import Floats
from keelwatch.support.words import quantity, series
from keelwatch.vehicle.description import Columns, Vehicle
from keelwatch.vehicle.file import suggestion
from keelwatch.vehicle.quantities import quantity_named
from keelwatch.vehicle.responses import (
    RESPONSES,
    coarse,
    correlation,
    deviation,
    driven,
    gains,
    sharing,
    sign_patterns,
    unmixed,
    upright,
)
from keelwatch.vehicle.sources import parse_source
from keelwatch.vehicle.units import conversion, units_like

_RATES = {"roll": "roll_rate", "pitch": "pitch_rate", "heading": "yaw_rate", "depth": "heave"}
_POSITIVE = ("forward", "to the right", "down", "right side down", "nose up", "nose right")
_ALIKE = 0.7
"""The correlation of a rate with the change in its own angle or depth, at the least."""
_OPPOSED = -0.5
"""The correlation of a motion with its demand that shows a wrong sign, if both halves of the log have it."""
_OTHER_UNIT = 20.0
"""Degrees for radians, or centimetres for metres, are out by more than this factor, and no sensor is."""
_MOVES = 0.08
"""The deviation of a demand, or of a motion in SI units, that is more than an autopilot lets waves cause."""
_MOSTLY_UPRIGHT = 0.9
_TRUST = (9, 1, 1, 9, 1, 1)
"""In each motion's sign. Conventions agree on forward and on roll, and differ on the rest."""
_UNMIXED = 0.03
_MOST_SEARCHED = 8
"""Thrusters in a group whose directions are searched."""


def require_channels(log: Recording, vehicle: Vehicle) -> None:
    """Raise `ChannelError` unless the log has each channel that the file names, in a unit that suits."""
    by_key = {name_key(name): name for name in log.channels}
    sources = {name: parse_source(text) for name, text in vehicle.channels.items()}
    if missing := [source.channel for source in sources.values() if name_key(source.channel) not in by_key]:
        spare = [name for name in log.channels if name not in {source.channel for source in sources.values()}]
        remedy = suggestion(missing[0], spare) if spare else "Log it, or take it out of the file"
        raise ChannelError(
            f"The vehicle file {vehicle.path} names {series(f'`{name}`' for name in missing)}, which {log.name} "
            f"does not have. {remedy}."
        )
    for name, source in sources.items():
        unit, known = log.channels[by_key[name_key(source.channel)]].unit, quantity_named(name)
        is_command = name.startswith("output_")
        if known and known.unit and unit and not (source.unit or is_command or conversion(unit, known.unit)):
            raise ChannelError(
                f"{log.name} gives `{source.channel}` in `{unit}`, which is no unit of {known.label}. "
                f"In {vehicle.path}, name another channel, "
                f"or put {series(units_like(known.unit), 'or')} in brackets after it."
            )


def require_agreement(rows: Columns, step: float, vehicle: Vehicle, log: str) -> None:
    """Raise `UsageError` if the log plainly contradicts the file. A fault in the vehicle is no contradiction."""
    if found := next(contradictions(rows, step, vehicle), None):
        raise UsageError(f"The vehicle file {vehicle.path} does not fit {log}: {found}.")


def contradictions(rows: Columns, step: float, vehicle: Vehicle) -> Iterator[str]:
    """Each as a clause, with its remedy. The first may cause the later ones."""
    yield from _scales(rows, vehicle)
    if upright(rows).mean() < _MOSTLY_UPRIGHT:
        yield from _pairs(rows, step, vehicle)  # an angle in another unit, or else a vehicle that tumbles
        return
    efforts = coarse(vehicle.efforts(rows), step)
    if vehicle.thrusters and (flipped := _misdirected(vehicle.efforts(rows), vehicle.factors)):
        now = {place for place, each in enumerate(vehicle.thrusters) if each.span < 0}
        listed = _facing(sorted(now ^ set(flipped)), flipped, efforts, rows, step, vehicle)
        yield f"no mixer of this frame gives these commands with these directions. Try reversed = {listed}"
    for axis, demand in enumerate(vehicle.demands(efforts).T if vehicle.thrusters else ()):
        if _opposes(demand, efforts, vehicle.factors[:, axis], coarse(rows[RESPONSES[axis]], step)):
            yield (
                f"`{_channel(vehicle, RESPONSES[axis])}` falls when the thrusters push {_POSITIVE[axis]}. "
                f"{_flip(vehicle, RESPONSES[axis])}, or else check the order of `commands`, and `reversed`"
            )
    yield from _pairs(rows, step, vehicle)


def _channel(vehicle: Vehicle, name: str) -> str:
    return parse_source(vehicle.channels.get(name, name)).channel


def _flip(vehicle: Vehicle, name: str) -> str:
    text = vehicle.channels.get(name, name).strip()
    return f'Write {name} = "{text[1:].strip() if text.startswith("-") else "-" + text}"'


def _scales(rows: Columns, vehicle: Vehicle) -> Iterator[str]:
    for each in vehicle.actuators:
        values = rows[each.command]
        values = values[~np.isnan(values) & (values != 0)]
        if len(values) and np.isnan(each.effort(values)).mean() > 0.5:
            yield (
                f"`{_channel(vehicle, each.command)}` runs from {quantity(values.min())} to {quantity(values.max())}, "
                f"but neutral is {each.neutral:g} and full {each.neutral + abs(each.span):g}. "
                "Correct `neutral` and `full`"
            )


def _misdirected(efforts: Floats, factors: Floats) -> list[int]:
    """The fewest thrusters that, turned round, would put commands which are outside the mixer's range into it."""
    flipped: list[int] = []
    for group in sharing(factors):
        if len(group) > _MOST_SEARCHED or (now := unmixed(efforts[:, group], factors[group])) < _UNMIXED:
            continue
        fits = [
            signs
            for signs in sign_patterns(len(group))
            if unmixed(efforts[:, group] * signs, factors[group]) < now / 10
        ]
        flipped += [group[place] for place in np.flatnonzero(max(fits, key=np.sum) < 0)] if fits else []
    return flipped


def _facing(
    listed: list[int], flipped: list[int], efforts: Floats, rows: Columns, step: float, vehicle: Vehicle
) -> list[int]:
    """The mixer's range is the same with a whole group turned round, so the motion chooses between the two."""
    chosen, signs = set(listed), np.where(np.isin(np.arange(len(vehicle.thrusters)), flipped), -1, 1)
    demands = vehicle.demands(efforts * signs)
    for group in sharing(vehicle.factors):
        asked = np.diff(demands * vehicle.factors[group].any(axis=0), axis=0).T
        answered = [np.diff(driven(coarse(rows[name], step))) for name in RESPONSES]
        follows = np.dot(_TRUST, list(map(correlation, asked, answered, strict=False)))
        chosen ^= set(group) if follows < 0 and set(group) & set(flipped) else set()
    return sorted(place + 1 for place in chosen)


def _opposes(demand: Floats, efforts: Floats, factors: Floats, motion: Floats) -> bool:
    if min(deviation(demand), deviation(motion)) < _MOVES:
        return False
    # Changes, since an autopilot that loses against a leak or a current also pushes one way and moves the other.
    asked, answered = np.diff(demand), np.diff(driven(motion))
    halves = [correlation(*half) for half in zip(np.array_split(asked, 2), np.array_split(answered, 2), strict=True)]
    if max(halves) > 0 or correlation(asked, answered) > _OPPOSED:
        return False
    # Of a pair, one alone may be reversed, which is a fault for the check to report.
    acting = np.flatnonzero(factors)
    return len(acting) != 2 or bool(
        (gains(np.diff(efforts[:, acting] * factors[acting], axis=0), answered)[0] < 0).all()
    )


def _pairs(rows: Columns, step: float, vehicle: Vehicle) -> Iterator[str]:
    for level, rate in _RATES.items():
        change = np.diff(rows[level]) / step
        if level != "depth":
            change = np.where(np.abs(change) * step > np.pi, np.nan, change)  # an angle wraps
        change, measured = coarse(change, step), coarse(rows[rate][1:], step)
        alike, names = correlation(change, measured), f"`{_channel(vehicle, level)}` and `{_channel(vehicle, rate)}`"
        if alike < -_ALIKE:
            way = _POSITIVE[RESPONSES.index(rate)]
            remedy = f"{_flip(vehicle, level)}, or change the other's sign"
            yield f"{names} move in opposite senses, and both should count {way}. {remedy}"
        elif alike > _ALIKE and not 1 / _OTHER_UNIT < (ratio := gains(change[:, None], measured)[0][0]) < _OTHER_UNIT:
            yield f"{names} differ by a factor of {max(ratio, 1 / ratio):.0f}. Put each one's unit in brackets after it"
