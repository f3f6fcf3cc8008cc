"""The one way out to pandas and Polars, which are imported on use."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from keelwatch.support.extras import require

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Columns = Mapping[str, NDArray[Any]]
"""Arrays of one length. NaN marks a missing number. An array of objects holds text, and None where that is missing."""


def pandas_frame(columns: Columns) -> pd.DataFrame:
    """The columns, copied into a pandas frame."""
    pandas = require("pandas", extra="pandas", purpose="to_pandas()")
    return pandas.DataFrame(dict(columns), copy=True)


def polars_frame(columns: Columns) -> pl.DataFrame:
    """The columns as a Polars frame, in which what is missing is null."""
    import polars as pl

    return pl.DataFrame(
        pl.Series(name, values.tolist(), pl.String)
        if values.dtype == object
        else pl.Series(name, values, nan_to_null=True)
        for name, values in columns.items()
    )


class Tabular:
    """Gives `to_pandas` and `to_polars` to whatever can list its columns."""

    __slots__ = ()

    def _columns(self) -> Columns:
        raise NotImplementedError

    def to_pandas(self) -> pd.DataFrame:
        """A pandas frame with a row for each entry."""
        return pandas_frame(self._columns())

    def to_polars(self) -> pl.DataFrame:
        """A Polars frame with a row for each entry."""
        return polars_frame(self._columns())
