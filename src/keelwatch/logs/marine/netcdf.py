"""NetCDF by the CF conventions, as Seagliders' basestations and the OceanGliders format write it."""

import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.marine.netcdf_files import Variable, variables
from keelwatch.logs.options import TICKS_PER_SECOND, ReadOptions
from keelwatch.logs.recording import Channel, Recording
from keelwatch.logs.timing.strays import strays
from keelwatch.logs.vehicle.assembly import LONGEST_ARRAY, Selection, assemble
from keelwatch.support.extras import require
from keelwatch.support.types import Floats, Ints
from keelwatch.support.words import count, listing

_TIME_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|milliseconds?",
    "us": "us|usecs?|microseconds?",
    "ns": "ns|nanoseconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "days": "d|days?",
}
_TIME_UNIT = re.compile(
    "(?:" + "|".join(f"(?P<{unit}>{words})" for unit, words in _TIME_UNITS.items()) + ")(?= since |$)", re.IGNORECASE
)
_DISORDER = 3600.0
"""Seconds. Files that merge sensors or dives are not always in order."""
_UNITS = {"1": "", "meters": "m", "meter": "m", "degrees": "deg", "degree": "deg", "radians": "rad", "volts": "V"}
_UNITS |= {"degrees_Celsius": "degC", "degree_Celsius": "degC", "Celsius": "degC", "seconds": "s", "m s-1": "m/s"}


def read(path: Path, options: ReadOptions) -> Recording:
    """Read each variable that runs along a dimension with a time. Single numbers become parameters."""
    notes: list[str] = []
    found = variables(path, notes)
    parameters = {name: float(each.values) for name, each in found.items() if not each.dimensions}
    series = {name: each for name, each in found.items() if each.dimensions and np.isfinite(each.values).any()}
    names = _clock_names(series, options)
    clocks, dated = _clocks(path, series, names, options, notes)
    selection = Selection(path.name, options.channels)
    channels, untimed = {}, []
    for name, variable in series.items():
        if name in names.values() or " since " in variable.text("units"):
            continue
        columns = list(_columns(name, variable, clocks))
        untimed += [] if columns else [name]
        unit = variable.text("units")
        for title, (time, rows), values in columns:
            if selection.choose([title], len(rows)):
                channels[title] = Channel(
                    time, values if len(rows) == len(values) else values[rows], _UNITS.get(unit, unit)
                )
    if untimed:
        notes.append(f"Left out {count(len(untimed), 'variable')} with no time: {listing(untimed, 4)}.")
    return assemble(
        path,
        channels,
        selection,
        notes,
        platform="Seaglider" if "eng_pitchAng" in found else "NetCDF",
        parameters={name: value for name, value in parameters.items() if np.isfinite(value)},
        epoch=0.0 if dated else None,
        origin=min(float(time.min()) for time, _ in clocks.values()),
    )


_Key = tuple[str, tuple[str, ...]]
"""A group, and some of its dimensions."""


def _clock_names(series: Mapping[str, Variable], options: ReadOptions) -> dict[_Key, str]:
    """The variable that times each dimension. CF marks a time by its unit, `seconds since 1970-01-01`."""
    ranked: list[tuple[tuple[int, ...], _Key, str]] = []
    for name, variable in series.items():
        group, _, own = name.rpartition("/")
        is_dated, is_named = " since " in variable.text("units"), own.lower() == "time"
        if is_dated or is_named or name == options.time:
            marked = is_named or variable.text("axis") == "T" or variable.dimensions == (own,)
            rank = name == options.time, is_dated, marked, int(np.isfinite(variable.values).sum()), -len(ranked)
            ranked.append((rank, (group, variable.dimensions), name))
    # Plain seconds have no place on the calendar of the others.
    dated = any(rank[1] for rank, _, _ in ranked)
    return {key: name for rank, key, name in sorted(ranked) if rank[0] or rank[1] == dated}


def _clocks(
    path: Path, series: Mapping[str, Variable], names: Mapping[_Key, str], options: ReadOptions, notes: list[str]
) -> tuple[dict[_Key, tuple[Floats, Ints]], bool]:
    """Each dimension's times and the rows that have one, and whether they count from 1970."""
    clocks: dict[_Key, tuple[Floats, Ints]] = {}
    dated, lost = False, 0
    if options.rate and (lists := [name for name, each in series.items() if len(each.dimensions) == 1]):
        longest = max(lists, key=lambda name: len(series[name].values))
        rows = np.arange(len(series[longest].values))
        return {(longest.rpartition("/")[0], series[longest].dimensions): (rows / options.rate, rows)}, False
    for key, name in names.items():
        if (seconds := _seconds(series[name], options.time_unit)) is None:
            notes.append(f"The time {name} is in {series[name].text('units')!r}, which is not understood.")
            continue
        rows = np.flatnonzero(np.abs(seconds) < 2**40)
        rows = np.delete(rows, strays(seconds[rows], _DISORDER))
        lost += len(seconds) - len(rows)
        dated |= " since " in series[name].text("units")
        if len(rows):
            clocks[key] = seconds[rows], rows
    if not clocks:
        problem = f"{path.name} is a NetCDF or HDF5 file with no series of times, in a unit such as 'seconds since'."
        remedy = "Name its clock with --time and --time-unit, or give the sample rate with --rate."
        raise ReadError(" ".join([problem, *notes, f"It has: {listing(series) or 'no series'}.", remedy]))
    if lost:
        notes.append(f"Left out {count(lost, 'row')} with a missing or damaged time.")
    return clocks, dated


def _seconds(clock: Variable, given: str | None) -> Floats | None:
    units = clock.text("units")
    unit = given if given in TICKS_PER_SECOND else (match := _TIME_UNIT.match(units or "s")) and match.lastgroup
    if not unit:
        return None
    zero = 0.0
    if since := units.partition(" since ")[2]:
        calendar = clock.text("calendar").lower() or "standard"
        cftime = require("cftime", extra="gliders", purpose="Reading NetCDF")
        try:
            with warnings.catch_warnings(action="ignore"):
                date = cftime.num2date(0, f"seconds since {since}", calendar)
                zero = float(cftime.date2num(date, "seconds since 1970-01-01", calendar))
        except ValueError, TypeError, OverflowError:
            return None
    with np.errstate(over="ignore", invalid="ignore"):
        return clock.values.ravel() / TICKS_PER_SECOND[unit] + zero


def _columns(
    name: str, variable: Variable, clocks: Mapping[_Key, tuple[Floats, Ints]]
) -> Iterator[tuple[str, tuple[Floats, Ints], Floats]]:
    """A variable's channels: one, or one for each beam or thruster along its second dimension."""
    for group in (name.rpartition("/")[0], ""):
        if clock := clocks.get((group, variable.dimensions)):
            yield name, clock, variable.values.ravel()
            return
        for axis, dimension in enumerate(variable.dimensions):
            if (clock := clocks.get((group, (dimension,)))) and variable.values.shape[1 - axis] <= LONGEST_ARRAY:
                table = np.ascontiguousarray(np.moveaxis(variable.values, axis, 1))
                yield from ((f"{name}[{index}]", clock, values) for index, values in enumerate(table))
                return
