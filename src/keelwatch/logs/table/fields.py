"""Lines of text into fields. Polars reads a clean block as it stands; only the others are taken apart with care."""

from contextlib import suppress

import numpy as np
import polars as pl

from keelwatch.logs.table.header import COMMENT
from keelwatch.logs.table.rows import Rows
from keelwatch.logs.table.split import lines_of, split_lines

_COMMON_GAPS = ["NA", "N/A", "n/a", "null", "NULL", "None", "-", "--.--"]


def add_block(block: bytes, separator: str, rows: Rows) -> None:
    """Add some whole lines to `rows`. A space as the separator stands for any run of spaces and tabs."""
    if not block:
        return
    if (frame := _clean(_single_spaced(block) if separator == " " else block, separator, rows)) is not None:
        rows.add(frame)
    else:
        rows.add_text(_fields(block, separator, rows))


def _single_spaced(block: bytes) -> bytes:
    codes = np.frombuffer(block.replace(b"\t", b" "), np.uint8)
    keep = codes != ord(" ")
    keep[:-1] |= codes[1:] > ord(" ")
    return bytes(codes[keep].data).replace(b"\n ", b"\n").removeprefix(b" ")


def _clean(block: bytes, separator: str, rows: Rows) -> pl.DataFrame | None:
    """A block as Polars reads it, or None if that fails or could be wrong."""
    comma, all_numeric = rows.decimal == ",", all(rows.header.numeric)
    if comma and (separator == "," or b"." in block):  # Polars would take a thousands point for a decimal one
        return None
    first = zip(rows.schema.items(), rows.header.sample[0] if rows.header.sample else (), strict=False)
    flags = {key: pl.Boolean for (key, kind), cell in first if kind == pl.Float64 and cell.lower() in ("true", "false")}
    for gaps in (None, _COMMON_GAPS):  # looking out for them slows every cell
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=separator,
                schema=rows.schema | flags,
                null_values=gaps,
                decimal_comma=comma,
                encoding="utf8" if all_numeric else "utf8-lossy",
            )
            break
    else:
        return None
    # Polars fills a short or blank row with nulls, and takes the rows after a stray quote for one cell.
    if frame.to_series(-1).has_nulls() and (
        block.count(separator.encode()) != frame.height * (frame.width - 1)
        or frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
    ):
        return None
    if not all_numeric and b'"' in block and block.count(b"\n") != frame.height:
        return None
    return frame.cast(dict.fromkeys(flags, pl.Float64)) if flags else frame


def _fields(block: bytes, separator: str, rows: Rows) -> pl.DataFrame:
    """A block's cells as text, without its comments and the lines that do not have the table's shape."""
    header, lines = rows.header, lines_of(block.decode(errors="replace"), separator)
    lines = lines.filter(lines.str.strip_chars(f" \t\n{separator}") != "")
    comments = lines.str.contains(COMMENT)
    rows.lose(lines.filter(comments), "of comment")
    lines = lines.filter(~comments)
    cells = split_lines(lines, separator)
    width, sizes = len(header.names), cells.list.len()
    # Rows may stop short of columns that hold no numbers, or be as short as a fair share of the first rows.
    least = max((c + 1 for c, numeric in enumerate(header.numeric) if numeric), default=1)
    least = min(least, sorted(map(len, header.sample))[len(header.sample) // 4])
    fits = sizes >= least
    if (sizes > width).any():
        fits &= cells.list.slice(width).list.join("").str.strip_chars() == ""
    rows.lose(lines.filter(~fits), "with too few or too many fields")
    columns = (pl.first().list.get(c, null_on_oob=True).alias(key) for c, key in enumerate(rows.schema))
    return pl.DataFrame(cells.filter(fits)).select(columns)
