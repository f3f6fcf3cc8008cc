"""Keelwatch as a scikit-learn outlier detector. Nothing else imports it, since scikit-learn is slow to load."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_array, check_is_fitted

from keelwatch.errors import NotALogError, UsageError
from keelwatch.fitting import fit
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.sources import is_table
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.frames import whole_table
from keelwatch.logs.table.missions import split_missions, with_missions
from keelwatch.model.checker import VehicleSource
from keelwatch.support.types import Floats, Ints

_ROW = "row number in X"
"""A column that goes through the repair of the clock with the others, and so tells the time of each row."""


class FaultDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns from healthy rows, and marks those in alarm.

    `X` is a frame or an array whose rows are in order of time. A `mission` column, or `groups`, splits it into
    missions. The parameters are those of `keelwatch.fit`, and `options` holds the method's own. Rows with neither a
    clock nor a `rate` are taken to be a second apart. An array's columns are `column_1` and so on.

    The signs are scikit-learn's: a lower score is worse, and -1 is a fault.

    Attributes:
        model_: The fitted `Model`, which says what went wrong and why.
        offset_: -1, the score at the threshold.

    >>> from keelwatch.simulate import boat
    >>> import polars as pl
    >>> healthy = pl.concat(boat(seed=seed).to_polars().with_columns(mission=seed) for seed in range(8))
    >>> FaultDetector().fit(healthy).predict(boat(seed=99, fault="thrust-loss").to_polars())[[0, -1]]
    array([ 1, -1])
    """

    def __init__(
        self,
        *,
        method: str = "residual",
        rate: float | None = None,
        time: str | None = None,
        time_unit: str | None = None,
        vehicle: VehicleSource = None,
        commands: Sequence[str] | None = None,
        ignore: Sequence[str] = (),
        roles: Mapping[str, str] | None = None,
        false_alarms_per_mission: float | None = None,
        false_alarms_per_hour: float | None = None,
        seed: int = 0,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.method, self.options, self.seed = method, options, seed
        self.rate, self.time, self.time_unit = rate, time, time_unit
        self.vehicle, self.commands, self.ignore, self.roles = vehicle, commands, ignore, roles
        self.false_alarms_per_mission, self.false_alarms_per_hour = false_alarms_per_mission, false_alarms_per_hour

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn from `X`, all of which must be healthy. `y` is not used, and `groups` gives each row's mission."""
        table, arguments = _table(X), self.get_params(deep=False)
        options, missions = arguments.pop("options") or {}, _missions(table, groups)
        if self.rate is None and self.time is None and not _has_clock(missions[0], self.time_unit):
            arguments["rate"] = 1.0
        self.model_ = fit(missions, **arguments, **options)
        self.n_features_in_, self.offset_ = len(table.headers), -1.0
        self._headers = table.headers
        return self

    def score_samples(self, X: Any, groups: Any = None) -> Floats:
        """Minus the score of each row, from that row and earlier ones only. It stays below -1 while an alarm lasts.

        A row that could not be judged scores 0. A mission that is inconclusive gives a warning with the reason.
        """
        check_is_fitted(self)
        table = _table(X, self._headers)
        scores = np.zeros(len(table))
        numbered = replace(table, headers=[*table.headers, _ROW], columns=[*table.columns, np.arange(0.0, len(table))])
        for mission in _missions(numbered, groups):
            log = mission.recording(self.model_.options)
            channels = dict(log.channels)
            rows = channels.pop(_ROW)
            result = self.model_.check(replace(log, channels=channels))
            if result.verdict == "inconclusive":
                warnings.warn(f"Keelwatch cannot call {log.name} healthy. {result.reason}", stacklevel=2)
            timeline = result.timeline
            held = np.where(timeline.alarm, np.fmax(timeline.score, 1.001), np.nan_to_num(timeline.score))
            scores[rows.values.astype(np.intp)] = np.r_[0.0, held][timeline.time.searchsorted(rows.time + 1e-9)]
        return 0.0 - scores

    def decision_function(self, X: Any, groups: Any = None) -> Floats:
        """`score_samples`, moved so that it is negative in the rows that are in alarm."""
        return self.score_samples(X, groups) - self.offset_

    def predict(self, X: Any, groups: Any = None) -> Ints:
        """-1 for each row in alarm, and 1 for the others."""
        return np.where(self.decision_function(X, groups) < 0, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _table(X: Any, headers: Sequence[str] | None = None) -> Table:
    """A frame under its own names. An array takes the `headers` that the fit saw."""
    if is_table(X):
        return whole_table(X)
    columns = list(np.array(check_array(X, dtype=float, ensure_all_finite=False).T, order="C"))
    if headers is not None and len(headers) != len(columns):
        raise ValueError(f"X has {len(columns)} features, but FaultDetector is expecting {len(headers)} as input.")
    return Table("X", headers or [f"column_{i + 1}" for i in range(len(columns))], columns, whole=False)


def _missions(table: Table, groups: Any) -> list[Table]:
    if groups is None:
        return with_missions(table)
    if len(groups) != len(table):
        raise UsageError(f"X has {len(table):,} rows, but groups has {len(groups):,} entries. Give one for each row.")
    return split_missions(table, np.asarray(groups))


def _has_clock(table: Table, unit: str | None) -> bool:
    try:
        table.as_sent(ReadOptions(time_unit=unit))
    except NotALogError:
        return False
    return True
