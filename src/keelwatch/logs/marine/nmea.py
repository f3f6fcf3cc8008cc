"""NMEA 0183 logs: a sentence a line, bare or beside a logger's time stamp."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.marine import nmea_clock
from keelwatch.logs.marine.lines import skipped_lines
from keelwatch.logs.marine.nmea_sentences import (
    DEGREES_AND_MINUTES,
    NAMED_SPEED,
    SENTENCES,
    TRANSDUCER_UNITS,
    TRANSDUCERS,
    Sentence,
    Value,
)
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording, check_size
from keelwatch.logs.table.text import blocks
from keelwatch.logs.vehicle.assembly import Selection, assemble
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.support.words import listing

_ASCII = bytes(range(128)).replace(b"\r", b"\n") + b"?" * 128
_HEXADECIMAL = np.array([int(chr(code), 16) if chr(code) in "0123456789ABCDEFabcdef" else 256 for code in range(256)])
_KNOTS = {"N": 1.0, "K": 1 / 1.852, "M": 3.6 / 1.852, "S": 1.609344 / 1.852}
_MEASUREMENT = r",[A-Z],[-+.\d]+,[A-Za-z%]?,[^,]*"
"""One transducer in an XDR sentence. Some makers put stray fields between them, so they are found by shape."""


@dataclass
class _Log:
    """What the blocks have held so far. Lines are numbered over the sound sentences."""

    lines: int = 0
    damaged: int = 0
    samples: int = 0
    checked: set[str] = field(default_factory=set)
    """The addresses that have come with a checksum."""
    unknown: set[str] = field(default_factory=set)
    stamps: list[Floats] = field(default_factory=list)
    times_of_day: list[Floats] = field(default_factory=list)
    """By the logger, like `stamps`."""
    fixes: dict[str, list[tuple[Ints, Floats, Floats, Bools]]] = field(default_factory=lambda: defaultdict(list))
    """By talker: lines, times of day, dates, and whether there was a position."""
    parts: dict[str, list[tuple[Ints, Floats]]] = field(default_factory=lambda: defaultdict(list))
    units: dict[str, str] = field(default_factory=dict)


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a log of sentences. A channel is named by its sentence's address, as in `GPRMC.speed`."""
    notes: list[str] = []
    log = _Log()
    for block in blocks(path, notes):
        _add(block, log)
        check_size(path.name, len(log.parts), log.samples)
    notes += skipped_lines(log.damaged, "they hold no sentence, or one that is cut or has a wrong checksum")
    if log.unknown:
        notes.append(f"Passed over these sentences: {listing(sorted(log.unknown))}.")
    selection = Selection(path.name, options.channels)
    found = {name: tuple(map(np.concatenate, zip(*parts, strict=True))) for name, parts in log.parts.items()}
    found = {name: (lines, values) for name, (lines, values) in found.items() if np.isfinite(values).any()}
    if not found:
        raise selection.nothing_found(notes)
    time, dated = _clock(log, max((lines for lines, _ in found.values()), key=len), path.name, options.rate, notes)
    channels: dict[str, Channel] = {}
    times: dict[bytes, Floats] = {}
    for name in selection.choose(list(found)):
        lines, values = found[name]
        channels[name] = Channel(times.setdefault(lines.tobytes(), time[lines]), values, log.units[name])
    began = min(float(time[lines].min()) for lines, _ in found.values())
    return assemble(path, channels, selection, notes, platform="NMEA", epoch=0.0 if dated else None, origin=began)


def _add(block: bytes, log: _Log) -> None:
    sentences, around, checked = _sentences(block, log)
    frame = pl.DataFrame({"text": sentences, "checked": checked}).with_row_index("line")
    frame = frame.with_columns(address=pl.col("text").str.head(8).str.split_exact(",", 1).struct[0])
    for (address,), own in frame.partition_by("address", as_dict=True).items():
        if own["checked"].any():
            log.checked.add(address)
        # A checksum is optional. But where a sender gives one, a sentence without it has lost its end.
        if address in log.checked and not own["checked"].all():
            log.damaged += len(own) - int(own["checked"].sum())
            own = own.filter("checked")
        lines = own["line"].to_numpy().astype(np.intp) + log.lines
        kind = address if address.startswith("P") else address[2:]
        if kind == "XDR":
            found = _transducers(address, own["text"], lines)
        elif kind in SENTENCES:
            found = _values(address, SENTENCES[kind], own["text"], lines, log)
        else:
            log.unknown |= {address} if address.isalnum() else set()
            continue
        for name, unit, rows, values in found:
            log.parts[name].append((rows, np.where(np.isfinite(values), values, np.nan)))
            log.units[name] = unit
            log.samples += len(rows)
    unknown = np.full(len(frame), np.nan)
    log.stamps.append(stamps := unknown if around is None else nmea_clock.logger_stamps(around))
    dated = np.isfinite(stamps).any()
    log.times_of_day.append(unknown if around is None or dated else nmea_clock.logger_times_of_day(around))
    log.lines += len(frame)


def _sentences(block: bytes, log: _Log) -> tuple[pl.Series, pl.Series | None, Bools]:
    """Each sound sentence without its marks, the rest of its line if any line has more, and whether it was checked."""
    text = block.translate(_ASCII)
    codes = np.frombuffer(text + b"\n*00\n", dtype=np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))[:-1]
    begins = np.append(0, ends[:-1] + 1)
    marks = np.append(-1, np.flatnonzero((codes == ord("$")) | (codes == ord("!"))))
    starts = marks[np.searchsorted(marks, ends) - 1] + 1  # the last in the line: what is before it was cut
    stars = np.flatnonzero(codes == ord("*"))
    stops = np.minimum(stars[np.searchsorted(stars, starts)], ends)
    checked = stops < ends
    running = np.bitwise_xor.accumulate(codes)
    given = 16 * _HEXADECIMAL[codes[stops + 1]] + _HEXADECIMAL[codes[stops + 2]]
    right = np.where(checked, running[stops - 1] ^ running[starts - 1] == given, ends < len(text))
    sound = np.flatnonzero((starts > begins) & right)
    log.damaged += int(np.count_nonzero(ends > begins)) - len(sound)
    lines = pl.Series([text.decode()]).str.split("\n")[0].gather(sound)
    lead, length = pl.Series((starts - begins)[sound]), pl.Series((stops - starts)[sound])
    around = None
    if ((starts > begins + 1) | (ends > stops + 3))[sound].any():
        around = lines.str.head(lead) + lines.str.slice(lead + length + 3)
    return lines.str.slice(lead, length), around, checked[sound]


def _values(
    address: str, sentence: Sentence, text: pl.Series, lines: Ints, log: _Log
) -> Iterator[tuple[str, str, Ints, Floats]]:
    """The name, unit, lines and values of each channel in the sentences of one address."""
    places = (max(value.place + 1, value.status) for value in sentence.values.values())
    width = max(*places, *sentence.instance, *sentence.date, sentence.clock, 0)
    fields = text.str.split_exact(",", width).struct.unnest().get_columns()
    if sentence.clock:
        dates = nmea_clock.midnights([fields[place] for place in sentence.date]) if sentence.date else lines * np.nan
        latitude = sentence.values.get("latitude")
        fixed = np.isfinite(_numbers(latitude, fields)[1]) if latitude else lines < 0
        log.fixes[address[:2]].append((lines, nmea_clock.times_of_day(fields[sentence.clock]), dates, fixed))
    instances: dict[str, Ints | slice] = {"": slice(None)}
    if sentence.instance:
        labels = pl.select(pl.concat_str([fields[place] for place in sentence.instance], ignore_nulls=True)).to_series()
        instances = {f"[{label}]": rows for label, rows in _groups(labels)}
    for name, value in sentence.values.items():
        unit, values = _numbers(value, fields)
        for label, rows in instances.items():
            yield f"{address}{label}.{name}", unit, lines[rows], values[rows]


def _numbers(value: Value, fields: list[pl.Series]) -> tuple[str, Floats]:
    unit, values = value.unit, fields[value.place].cast(pl.Float64, strict=False).to_numpy()
    if unit == DEGREES_AND_MINUTES:
        with np.errstate(invalid="ignore"):
            unit, values = "deg", np.where(values == 0, np.nan, values // 100 + values % 100 / 60)
    elif unit == NAMED_SPEED:
        factors = fields[value.place + 1].replace_strict(_KNOTS, default=None, return_dtype=pl.Float64)
        unit, values = "kn", values * factors.to_numpy()
    if value.side:
        values = np.where(fields[value.side].is_in(["S", "W", "L"]).fill_null(False).to_numpy(), -values, values)
    if value.status:
        values = np.where(fields[value.status].eq_missing("V").to_numpy(), np.nan, values)
    return unit, values


def _transducers(address: str, text: pl.Series, lines: Ints) -> Iterator[tuple[str, str, Ints, Floats]]:
    """`_values` for XDR, in which each measurement gives its type, value, unit and name."""
    found = text.str.extract_all(_MEASUREMENT)
    lines = np.repeat(lines, found.list.len().to_numpy())
    measurements = found.filter(found.list.len() > 0).explode()
    _, kind, number, unit, name = measurements.str.split_exact(",", 4).struct.unnest()
    # Some chart plotters write -1.3 as "-1.-3", and -0.3 as "0.-3".
    values = number.str.replace(r"^-?(\d+)[.]-(\d+)$", "-${1}.${2}").cast(pl.Float64, strict=False).to_numpy()
    for label, rows in _groups(kind + unit.str.to_uppercase().str.pad_end(1) + name.str.strip_chars()):
        instance = f"[{label[2:]}]" if label[2:] else ""
        quantity = TRANSDUCERS.get(label[0], label[0])
        yield f"{address}{instance}.{quantity}", TRANSDUCER_UNITS.get(label[:2], ""), lines[rows], values[rows]


def _groups(labels: pl.Series) -> Iterator[tuple[str, Ints]]:
    frame = labels.alias("label").to_frame().with_row_index("row")
    for (label,), own in frame.partition_by("label", as_dict=True).items():
        yield label, own["row"].to_numpy()


def _clock(log: _Log, commonest: Ints, name: str, rate: float | None, notes: list[str]) -> tuple[Floats, bool]:
    """Each line's time, and whether it counts from 1970: by `rate=`, or by the logger, or else by the fixes."""
    if rate:
        return nmea_clock.between_stamps(commonest, np.arange(len(commonest)) / rate, log.lines), False
    stamps = np.concatenate(log.stamps)
    if 2 * len(stamped := np.flatnonzero(np.isfinite(stamps))) > log.lines:
        return nmea_clock.between_stamps(stamped, stamps[stamped], log.lines), True
    # Two talkers' clocks may differ by seconds or by a time zone, so only the one that gives the most times is used.
    talkers = [tuple(map(np.concatenate, zip(*parts, strict=True))) for parts in log.fixes.values()]
    for lines, clock, dates, fixed in sorted(talkers, key=lambda fixes: -len(np.unique(fixes[1]))):
        rows = np.flatnonzero(np.isfinite(clock))
        rows = rows[np.argsort(lines[rows])]
        if len(rows):
            rows = rows[nmea_clock.since_set(clock[rows], fixed[rows]) :]
            time, dated = nmea_clock.running(clock[rows], dates[rows])
            notes.append(
                "The sentences have no time stamps, so they were spread evenly between the times of the fixes."
            )
            return nmea_clock.between_stamps(lines[rows], time, log.lines), dated
    clock = np.concatenate(log.times_of_day)
    if 2 * len(stamped := np.flatnonzero(np.isfinite(clock))) > log.lines:
        time, dated = nmea_clock.running(clock[stamped], np.empty(0))
        return nmea_clock.between_stamps(stamped, time, log.lines), dated
    raise ReadError(
        f"{name} is an NMEA 0183 log with no time stamps, and no RMC, GGA, GLL or ZDA sentence with a time. "
        "Give the rate of its commonest sentence with --rate."
    )
