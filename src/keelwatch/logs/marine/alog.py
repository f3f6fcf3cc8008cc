"""MOOS-IvP's asynchronous logs (.alog): a line for each posting, with its time, variable, source and value."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from keelwatch.logs.marine.lines import skipped_lines, whole_lines
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording, check_size, matching
from keelwatch.logs.timing.strays import strays
from keelwatch.logs.vehicle.assembly import Selection, assemble
from keelwatch.support.types import Floats
from keelwatch.support.words import count, listing

_LOGSTART = re.compile(rb"^%+ *LOGSTART\s+(\d+(?:[.]\d*)?(?:e[+]?\d\d?)?)\s", re.MULTILINE)
_DISORDER = 600.0
"""Seconds. A posting keeps the time at which it was made, and the first ones were made before the logger started."""
_UNITS = {
    "m": "NAV_X NAV_Y NAV_Z NAV_DEPTH NAV_ALTITUDE DESIRED_DEPTH GPS_X GPS_Y",
    "m/s": "NAV_SPEED NAV_SPEED_OVER_GROUND DESIRED_SPEED GPS_SPEED",
    "deg": "NAV_HEADING NAV_HEADING_OVER_GROUND DESIRED_HEADING NAV_LAT NAV_LONG",
    "rad": "NAV_YAW NAV_PITCH NAV_ROLL",
    "%": "DESIRED_THRUST DESIRED_THRUST_?",
}
"""The file states none. These are MOOS-IvP's conventions."""


def read(path: Path, options: ReadOptions) -> Recording:
    """Read an .alog. Each variable that holds numbers or `true` and `false` is a channel, whoever posted it."""
    notes: list[str] = []
    parts: dict[str, list[tuple[Floats, Floats]]] = defaultdict(list)
    texts: dict[str, int] = defaultdict(int)
    epoch, damaged, samples = None, 0, 0
    for block in whole_lines(path, notes):
        if epoch is None and (start := _LOGSTART.search(block[:4096])):
            epoch = float(start[1])
        postings = _postings(block)
        sound = postings.filter(pl.col("time").is_finite() & pl.col("name").is_not_null())
        damaged += len(postings) - len(sound)
        timely = np.ones(len(sound), dtype=bool)
        timely[strays(sound["time"].to_numpy(), _DISORDER)] = False
        damaged += int(np.count_nonzero(~timely))
        variables = sound.filter(timely).partition_by("name", as_dict=True, include_key=False)
        for (name,), own in variables.items():
            time, values = own["time"].to_numpy(), own["value"].to_numpy()
            texts[name] += own["value"].null_count()
            if own["value"].count():
                parts[name].append((time, values))
                samples += len(time)
        check_size(path.name, len(parts), samples)

    numeric = [name for name, own in parts.items() if 2 * texts[name] < sum(len(time) for time, _ in own)]
    if left_out := sorted(set(texts) - set(numeric)):
        notes.append(f"Left out {count(len(left_out), 'variable')} of text: {listing(left_out, 4)}.")
    notes += skipped_lines(damaged, "they have no sound time, variable and source")
    selection = Selection(path.name, options.channels)
    units = {name: unit for unit, globs in _UNITS.items() for name in matching(numeric, globs.split())}
    channels = {}
    for name in selection.choose(numeric):
        time, values = map(np.concatenate, zip(*parts[name], strict=True))
        channels[name] = Channel(time, np.where(np.isfinite(values), values, np.nan), units.get(name, ""))
    began = min((float(time.min()) for name in numeric for time, _ in parts[name]), default=None)
    return assemble(path, channels, selection, notes, platform="MOOS-IvP", epoch=epoch, origin=began)


def _postings(block: bytes) -> pl.DataFrame:
    """The time, name and value in each line that is no comment. A value that is text is null."""
    codes = np.frombuffer(block.replace(b"\t", b" ").replace(b"\r", b" "), dtype=np.uint8)
    spaces = codes == ord(" ")
    spaces[:-1] &= codes[1:] <= ord(" ")  # the columns are padded, and one space between them is enough
    lines = pl.Series("line", [codes[~spaces].tobytes().decode(errors="replace")]).str.split("\n")[0]
    lines = lines.filter((lines != "") & ~lines.str.starts_with("%")).str.strip_chars_start()
    fields: pl.DataFrame = (
        lines.str.splitn(" ", 4).struct.rename_fields(["time", "name", "source", "value"]).struct.unnest()
    )
    value = pl.col("value").str.strip_prefix("D:").str.strip_prefix("S:")  # pLogger can mark each value's type
    flag = (
        pl.when(value.is_in(["true", "TRUE", "True"]))
        .then(1.0)
        .when(value.is_in(["false", "FALSE", "False"]))
        .then(0.0)
    )
    return fields.select(
        pl.col("time").cast(pl.Float64, strict=False),
        pl.when(pl.col("source").is_not_null()).then("name"),
        value.cast(pl.Float64, strict=False).fill_null(flag),
    )
