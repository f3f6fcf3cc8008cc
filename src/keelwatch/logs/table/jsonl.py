"""JSON Lines: one object a row."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording, check_size
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.frames import flattened, from_polars
from keelwatch.logs.table.text import blocks
from keelwatch.support.words import count

_FEW_BYTES = 20_000
"""Up to here, Python parses sooner than Polars starts."""
_MANY_KEYS = 2000
"""From here, Polars takes minutes to settle on a schema if the keys differ from line to line."""
_DECODE = json.JSONDecoder(parse_int=float, strict=False).raw_decode
_BETWEEN = re.compile(r"[\[\],\s\0]*")
_LAST_COMMA = re.compile(r",(?=\s*[]}])")


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a file of JSON Lines, or one JSON array of objects."""
    notes: list[str] = []
    return table(blocks(path, notes), path.name, notes).recording(options)


def table(body: Iterable[bytes], name: str, notes: list[str], *, whole: bool = True) -> Table:
    """Blocks of lines as a table. Nested keys are joined by points, and the items of a list are numbered."""
    frames: list[pl.DataFrame] = []
    lost: list[str] = []
    keys: set[str] = set()
    body = iter(body)
    for block in body:
        if block[:100].lstrip().startswith(b"["):  # an array's objects may span lines, and so blocks
            block += b"".join(body)
        frame = _clean(block, name) if len(block) > _FEW_BYTES else None
        frames.append(_salvaged(block, name, lost) if frame is None else frame)
        keys.update(frames[-1].columns)
        check_size(name, len(keys), len(keys) * sum(map(len, frames)))
    if not keys:
        raise ReadError(f"{name} holds no JSON object with values in it. A log has one object on each line.")
    if lost:
        notes = [*notes, f"Left out {count(len(lost), 'line')} of cut or broken JSON, from {lost[0]!r}."]
    frame = pl.concat([frame for frame in frames if frame.width], how="diagonal_relaxed")
    return Table(name, *from_polars(frame), notes=notes, whole=whole)


def _clean(block: bytes, name: str) -> pl.DataFrame | None:
    if len(set(re.findall(rb'"([^"]*)":', block[: 2**16] + block[-(2**16) :]))) > _MANY_KEYS:
        return None
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
        schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
        check_size(name, len(schema), len(schema) * block.count(b"\n"))
        return pl.DataFrame([part for column in pl.read_ndjson(block, schema=schema) for part in flattened(column)])
    return None


def _salvaged(block: bytes, name: str, lost: list[str]) -> pl.DataFrame:
    cells: dict[str, dict[int, Any]] = {}
    records = _records(block.decode(errors="replace"), lost)
    for row, record in enumerate(records):
        waiting = list(record.items())[::-1]
        while waiting:
            key, value = waiting.pop()
            if isinstance(value, dict):
                waiting += [(f"{key}.{inner}", item) for inner, item in reversed(value.items())]
            elif isinstance(value, list):
                waiting += [(f"{key}[{i}]", item) for i, item in enumerate(value)][::-1]
            elif value is not None:
                cells.setdefault(key, {})[row] = value
    check_size(name, len(cells), len(cells) * len(records))
    columns = []
    for key, values in cells.items():
        kind, dtype = (str, pl.String) if str in set(map(type, values.values())) else (float, pl.Float64)
        columns.append(pl.Series(key, [kind(values[i]) if i in values else None for i in range(len(records))], dtype))
    return pl.DataFrame(columns)


def _records(text: str, lost: list[str]) -> list[dict[str, Any]]:
    """The object on each line, or each object of an array."""
    records = []
    if re.match(r"\s*\[", text):
        text = re.sub(r"\s*[\r\n]\s*", " ", text)
    for line in re.split(r"[\r\n]", text):
        if line.lstrip().startswith(("//", "#", "```")):
            continue
        line, end = _LAST_COMMA.sub("", line), 0
        try:
            while (at := _BETWEEN.match(line, end).end()) < len(line):  # type: ignore[union-attr]
                if line[at] != "{":
                    raise ValueError
                record, end = _DECODE(line, at)
                records.append(record)
        except ValueError, RecursionError:
            lost.append(line[at : at + 60])
    return records
