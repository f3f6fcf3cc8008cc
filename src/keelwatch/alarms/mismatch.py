"""Whether a log has the channels that a model needs, and what to do if not."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np

from keelwatch.errors import ChannelError
from keelwatch.logs.recording import Recording, name_key
from keelwatch.signals.layout import Layout
from keelwatch.support.words import count, listing, series
from keelwatch.vehicle.description import PARAMETERS, Vehicle
from keelwatch.vehicle.names import name_words


def mismatch(log: Recording, layout: Layout, known: Iterable[str] = ()) -> str | None:
    """Why the log's channels do not suffice, or None. A log that cannot be this vehicle's is an error.

    `known` names every channel of the healthy logs, none of which can be a needed one under another name.
    """
    found = layout.locate(list(log.channels))
    units = [
        f"{name} is in {unit}, not {trained}"
        for name, column in found.items()
        if (unit := log.channels[name].unit) and (trained := layout.columns[column].unit)
        if unit.casefold() != trained.casefold()
    ]
    if units:
        raise ChannelError(f"{log.name} has other units than the model: {listing(units)}. Convert them or refit.")
    present = set(found.values())
    lacking = [c.name for index, c in enumerate(layout.columns) if index not in present and not c.optional]
    if found and not lacking:
        return next(filter(None, (_too_slow(log, name, layout, column) for name, column in found.items())), None)
    text = f"{log.name} lacks {count(len(lacking), 'channel')} that the model needs: {listing(lacking)}."
    taken = {name_key(name) for name in (*found, *known)}
    others = [name for name in log.channels if name_key(name) not in taken]
    guesses = [f"{other} to {name}" for name in lacking for other in _alike(name, others)]
    if not found:
        raise ChannelError(f"{text} It has: {listing(log.channels)}. Check that the model is for this vehicle.")
    them = "it" if len(lacking) == 1 else "them"
    remedy = f"Log {them}, or refit without {them}."
    return f"{text} {remedy}" + (f" If only the name differs, rename {listing(guesses)}." if guesses else "")


def other_vehicle(logged: Vehicle | None, fitted: Vehicle | None) -> str | None:
    """Why a log cannot be from the vehicle that a model was fitted on, or None if it can."""
    if not (logged and logged.thrusters and fitted and fitted.thrusters):
        return None
    if (here := len(logged.thrusters)) != (there := len(fitted.thrusters)):
        return (
            f"This vehicle has {count(here, 'thruster')}, and the model was fitted on one with {there}. "
            "Use its own model, or check it with none."
        )
    pairs = zip(logged.thrusters, fitted.thrusters, strict=True)
    rewired = [str(new.number) for new, old in pairs if new.command != old.command or new.span * old.span < 0]
    if rewired and logged.origin == fitted.origin == PARAMETERS:  # a direction found from the motion is only a guess
        return (
            f"The direction or output of thruster {series(rewired)} has changed since the model's missions, so the "
            "model misreads its commands. Fit a new model, or check with none."
        )
    return None


def _alike(name: str, others: Sequence[str]) -> list[str]:
    """The one name, if any, that holds this one or is spelled nearly like it.

    Words that both have say nothing: `water_temperature` is no misspelling of `esc_temperature`.
    """
    if holding := [other for other in others if name_key(name) in name_key(other)]:
        return holding[:1]
    by_key = {name_key(other): other for other in others}
    for key in get_close_matches(name_key(name), by_key, cutoff=0.7):
        ours, theirs = name_words(name), name_words(by_key[key])
        own, other = "".join(sorted(ours - theirs)), "".join(sorted(theirs - ours))
        if own.startswith(other) or get_close_matches(own, [other], cutoff=0.7):
            return [by_key[key]]
    return []


def _too_slow(log: Recording, name: str, layout: Layout, column: int) -> str | None:
    time, needed = log.channels[name].time, layout.columns[column].wave / layout.step
    if not needed or len(time) < 3 or (step := np.diff(time[:1000]).mean()) * needed <= 2:
        return None
    return (
        f"{name} is logged at {1 / step:.3g} Hz, too slow for a model that was fitted at {needed:,.0f} Hz. "
        "Log it faster or refit."
    )
