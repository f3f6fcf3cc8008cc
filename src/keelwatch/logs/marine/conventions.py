"""Tables whose columns tell what wrote them, and what that program means by its cells.

They are known by their columns and not by their file names, so that a workbook or a frame made from one reads the same.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
import polars as pl

from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import matching
from keelwatch.logs.table.clock import Column
from keelwatch.logs.table.dates import by_format
from keelwatch.support.words import count, listing

_ENOUGH_MARKS = 3
"""Columns with a program's own names that make a table its own. Users often delete the others."""
_CLOCK_WAS_SET = datetime(2000, 1, 1)
_LONGEST_MISSION = timedelta(days=180)
"""Longer than a SeaExplorer's battery lasts."""


@dataclass(frozen=True)
class Convention:
    """How one program writes its tables."""

    platform: str = ""
    marks: str = ""
    """Names of columns that other tables are unlikely to have."""
    units: Mapping[str, str] = field(default_factory=dict)
    """For each unit, the globs of the columns that are in it."""
    sentinels: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """By globs, the numbers that mean "not measured"."""
    dates: Mapping[str, str] = field(default_factory=dict)
    """By column, the format of a clock in UTC."""
    every_column: bool = False
    """Whether it writes all the columns that it knows of, whatever the vehicle sends."""

    def apply(self, columns: dict[str, Column], units: dict[str, str], options: ReadOptions, notes: list[str]) -> None:
        """Change a table's columns and units to what the program meant."""
        for unit, globs in self.units.items():
            units |= {name: units[name] or unit for name in matching(columns, globs.split())}
        for globs, sentinels in self.sentinels.items():
            for name in matching(columns, globs.split()):
                if isinstance(values := columns[name], np.ndarray):
                    for sentinel in sentinels:
                        if (absent := values == sentinel).any():
                            columns[name] = values = np.where(absent, np.nan, values)
        own_clock = not (options.time_unit or options.rate)
        clocks = {name: pattern for glob, pattern in self.dates.items() for name in matching(columns, [glob])}
        for name, pattern in clocks.items():
            if isinstance(text := columns[name], pl.Series) and text.dtype == pl.String and own_clock:
                dates = by_format(text.str.strip_chars(), pattern)
                if 2 * dates.count() > text.count():  # or else a spreadsheet has rewritten them
                    columns[name] = dates.dt.replace_time_zone("UTC")
                    _drop_unset(columns, dates, notes)
        if self.every_column and (empty := [name for name, column in columns.items() if _is_empty(column)]):
            notes.append(f"Left out {count(len(empty), 'column')} that the vehicle never filled: {listing(empty, 4)}.")
            for name in empty:
                del columns[name]


_SEAEXPLORER = Convention(
    "SeaExplorer",
    "NavState SecurityLevel DesiredH BallastCmd BallastPos LinCmd LinPos AngCmd AngPos"
    " PLD_REALTIMECLOCK NAV_RESOURCE NAV_LATITUDE NAV_LONGITUDE",
    units={
        "deg": "Heading Declination Pitch Roll DesiredH AngCmd AngPos",
        "m": "Depth Altitude NAV_DEPTH",
        "degC": "Temperature",
        "Pa": "Pa",
        "ml": "BallastCmd BallastPos",
        "%": "LinCmd LinPos",
        "V": "Voltage",
        "ddmm": "Lat Lon NAV_LATITUDE NAV_LONGITUDE",
    },
    sentinels={
        "*": (-9999, 9999),  # the payload writes 9999 while a sensor is off
        "Altitude": (-1,),
        "Humidity": (-999,),
        "Lat Lon NAV_LATITUDE NAV_LONGITUDE": (0,),
    },
    dates=dict.fromkeys(("Timestamp", "PLD_REALTIMECLOCK"), "%d/%m/%Y %H:%M:%S"),
)
# Distances, speeds and temperatures are in whatever units the operator chose for the screen, and the file does not say.
_QGROUNDCONTROL = Convention(
    "QGroundControl",
    "altitudeRelative altitudeAMSL flightDistance distanceToHome headingToHome throttlePct hobbs"
    " battery0.mahConsumed battery.mahConsumed vibration.clipCount1 apmSubInfo.pilotGain",
    units={
        "deg": "roll pitch heading headingTo* gps*.lat gps*.lon gps*.courseOverGround wind.direction",
        "deg/s": "rollRate pitchRate yawRate",
        "%": "throttlePct battery*.percentRemaining apmSubInfo.lights? apmSubInfo.pilotGain apmSubInfo.cameraTilt",
        "V": "battery*.voltage escStatus.voltage*",
        "A": "battery*.current escStatus.current*",
        "W": "battery*.instantPower",
        "mAh": "battery*.mahConsumed",
        "rpm": "escStatus.rpm*",
        "m/s/s": "vibration.?Axis",
    },
    sentinels={"battery*.voltage battery*.current battery*.percentRemaining battery*.mahConsumed": (-1,)},
    every_column=True,
)
_KNOWN = (_SEAEXPLORER, _QGROUNDCONTROL)
_NONE = Convention()

MARKS = frozenset(mark for known in _KNOWN for mark in known.marks.split())
"""The columns by which a table is recognised."""


@lru_cache(maxsize=64)
def convention_of(names: tuple[str, ...]) -> Convention:
    """The convention that a table with these columns follows. For most tables it is one that changes nothing."""
    return next((known for known in _KNOWN if len(matching(names, known.marks.split())) >= _ENOUGH_MARKS), _NONE)


def _drop_unset(columns: dict[str, Column], dates: pl.Series, notes: list[str]) -> None:
    """Until its first fix, a glider's clock counts from 1970, or from when the glider was last switched off."""
    if (usual := dates.filter(dates >= _CLOCK_WAS_SET).median()) is None:
        return
    if (unset := ((dates - usual).abs() > _LONGEST_MISSION).fill_null(False)).any():
        rows, day = count(int(unset.sum()), "row"), dates.filter(unset)[0]
        notes.append(f"Left out {rows} dated {day:%Y-%m-%d}, months from the rest: the clock had not been set.")
        for name, column in columns.items():
            columns[name] = column[~unset.to_numpy()] if isinstance(column, np.ndarray) else column.filter(~unset)


def _is_empty(column: Column) -> bool:
    return isinstance(column, np.ndarray) and bool(np.isnan(column).all())
