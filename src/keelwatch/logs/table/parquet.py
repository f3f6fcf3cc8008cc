"""Parquet files."""

from pathlib import Path

import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording, check_size
from keelwatch.logs.table.columns import Table, needed
from keelwatch.logs.table.frames import from_polars


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a Parquet file. Its size is checked, and its columns chosen, from its footer."""
    try:
        scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        schema = scan.collect_schema()
        keep = needed(schema.names(), [dtype.is_numeric() for dtype in schema.dtypes()], options)
        check_size(path.name, len(keep), len(keep) * scan.select(pl.len()).collect().item())
        frame = (scan if len(keep) == len(schema) else scan.select(pl.nth(keep))).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ReadError(
            f"{path} is not a whole Parquet file: {str(error).splitlines()[0]}. "
            "The format cannot be read without its last bytes, so copy or export it again."
        ) from error
    return Table(path.name, *from_polars(frame)).recording(options)
