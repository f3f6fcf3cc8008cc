"""`accept`: from the runs of a batch of thrusters to a verdict, a sheet and a row for each."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keelwatch.acceptance import judging
from keelwatch.acceptance.limits import Limit, LimitSource, read_limits
from keelwatch.acceptance.unit import ERROR, FAIL, INCONCLUSIVE, NUMBER_COLUMNS, PASS, TEXT_COLUMNS, Unit
from keelwatch.errors import ChannelError, FitError, LimitError, ReadError, UsageError
from keelwatch.fitting import fit
from keelwatch.logs import Source, read_chosen
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.sources import each_log
from keelwatch.methods.pca_entropy.detector import PcaEntropy
from keelwatch.model.model import Model, load
from keelwatch.support.files import protect_inputs
from keelwatch.support.types import Progress, no_progress
from keelwatch.support.words import count, listing

if TYPE_CHECKING:
    import polars as pl

VERDICTS = (FAIL, ERROR, INCONCLUSIVE, PASS)
"""Worst first."""
_ROLES = ("commands", "ignore", "roles")


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """The results of some units, in the order given."""

    units: tuple[Unit, ...]
    limits: Mapping[str, Limit]
    """The user's own."""
    model: Model | None
    """Of the good units, if there were any. Save it to judge later batches by the same limits."""
    inputs: tuple[Path, ...] = ()
    """The files that were read, which no output may replace."""

    @property
    def counts(self) -> dict[str, int]:
        """How many units have each verdict, worst first."""
        counts = Counter(unit.verdict for unit in self.units)
        return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}

    def table(self) -> pl.DataFrame:
        """A row for each unit: its verdict, and each measurement with its `_min` and `_max` limits."""
        import polars as pl

        schema = dict.fromkeys(TEXT_COLUMNS, pl.String) | dict.fromkeys(NUMBER_COLUMNS, pl.Float64)
        return pl.DataFrame([unit.to_dict() for unit in self.units], schema)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML file that prints as the batch's table, and then an A4 page for each unit."""
        from keelwatch.acceptance.sheet import write_sheets

        protect_inputs(path, self.inputs)
        return write_sheets(self.units, self.counts, self.limits, self.model.summary if self.model else None, path)

    def __repr__(self) -> str:
        return f"<Batch of {count(len(self.units), 'unit')}: {', '.join(f'{n} {v}' for v, n in self.counts.items())}>"


def accept(
    units: Iterable[Source] | Source,
    *,
    good: Model | Iterable[Source] | Source = None,
    limits: LimitSource = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Batch:
    """Pass or fail each thruster of a batch, from one steady run in a tank.

    Args:
        units: A log for each unit: a folder, paths, recordings or frames.
        good: Runs of good units on the same rig, or a pca-entropy model of them, or that model's `.kw` file.
        limits: A TOML file or a mapping, such as `{"current": [5.5, 6.5], "order_1": 0.1}`. With `good`, both apply.
        progress: Called with a stage and its share done.
        options: As for `fit` with the pca-entropy method, such as `rate=1000` or `vibration="ai0"`.

    >>> from keelwatch.simulate import thruster
    >>> accept([thruster(seed=1), thruster(seed=2, fault="net")], limits={"current": [15, 18]})
    <Batch of 2 units: 1 fail, 1 pass>
    """
    if good is None and limits is None:
        raise UsageError("Give runs of good units (--good), your own limits (--limits), or both.")
    own, sources = read_limits(limits), each_log(units)
    if not sources:
        raise UsageError("There are no units to judge. Give a log of each.")
    if not (good is None or isinstance(good, Model) or _is_model_file(good)):
        good = each_log(good)
    given = {name: value for name, value in options.items() if value not in (None, [], (), {})}
    reading = {field.name: given[field.name] for field in fields(ReadOptions) if field.name in given}
    model = None if good is None else _model_of(good, given, reading, progress)
    roles = {name: given[name] for name in _ROLES if name in given}
    channels = {name: value for name, value in given.items() if name not in reading | roles}
    read_options, judged = model.options if model else ReadOptions(**reading), []
    for number, source in enumerate(sources):
        progress("Judging units", number / len(sources))
        try:
            log = read_chosen(source, read_options)
            log = log if log.name != "the log" else replace(log, name=f"unit {number + 1}")
            judged.append(judging.by_model(log, own, model) if model else judging.by_limits(log, own, roles, channels))
        except (ChannelError, FitError, LimitError, ReadError) as error:
            judged.append(Unit(Path(source).name if _is_path(source) else f"unit {number + 1}", ERROR, str(error)))
    progress("Judging units", 1.0)
    read: list[Any] = [*sources, *(good if isinstance(good, list) else [good]), limits]
    return Batch(_told_apart(judged, sources), own, model, tuple(Path(source) for source in read if _is_path(source)))


def _model_of(good: Any, given: Mapping[str, Any], reading: Mapping[str, Any], progress: Progress) -> Model:
    if isinstance(good, list):
        model = fit(good, method="pca-entropy", progress=progress, **given)
    elif extra := given.keys() - reading.keys():
        raise UsageError(f"{listing(sorted(extra))} cannot change a model that is already fitted. Give the good runs.")
    else:
        model = good if isinstance(good, Model) else load(good)
        model = replace(model, options=replace(model.options, **reading))
    if not isinstance(model.detector, PcaEntropy) or not model.detector.monitor.sensitivity[1:].any():
        raise UsageError("A sheet needs a model from the default preset of pca-entropy. Give the good runs themselves.")
    return model


def _told_apart(units: list[Unit], sources: list[Source]) -> tuple[Unit, ...]:
    """Units whose logs have the same name, as in a folder for each, are named by their paths or their places."""
    repeats = Counter(unit.name for unit in units)
    return tuple(
        replace(unit, name=Path(source).as_posix() if _is_path(source) else f"{unit.name} ({number})")
        if repeats[unit.name] > 1
        else unit
        for number, (unit, source) in enumerate(zip(units, sources, strict=True), 1)
    )


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_model_file(source: Any) -> bool:
    return _is_path(source) and Path(source).suffix.lower() == ".kw"
