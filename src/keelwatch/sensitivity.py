"""What a model would miss: the smallest injected fault that it reliably finds, channel by channel."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.logs import Source
from keelwatch.logs.recording import Recording
from keelwatch.logs.sources import each_log
from keelwatch.model.engine import Engine
from keelwatch.model.model import Model
from keelwatch.model.result import Result
from keelwatch.signals.layout import Column
from keelwatch.simulate.injection import inject
from keelwatch.support.types import Floats, Progress, State, no_progress
from keelwatch.support.words import duration, listing
from keelwatch.vehicle.roles import JUDGED

TRIALS = 20
MISSES = 1
"""A size is found reliably if at most this many of the trials miss it."""

_FEWEST_TRIALS = 5
_ROWS = 300
"""A fault lasts this many rows of the model's grid, unless the logs are short or the user says otherwise."""
_RUNGS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
"""The sizes tried in each decade."""
_LONGEST_STRIDE = 8


@dataclass(frozen=True, eq=False)
class _Trial:
    """A stretch of a healthy log, and the engine as it stood when the stretch began."""

    model: Model
    engine: Engine
    stretch: Recording
    names: dict[int, str]
    """By column, the log's own name for each channel that has data in the stretch."""
    sign: int

    def values(self, column: int) -> Floats:
        values = self.stretch.channels[self.names[column]].values
        return values[np.isfinite(values)]

    def alarms(self, column: int, kind: str, size: float) -> bool:
        faulty = inject(self.stretch, self.names[column], kind, size=size if kind == "gain" else self.sign * size)
        return any((readings.score > 1).any() for readings in _fork(self.engine, self.model).push(faulty))


def measure_sensitivity(
    model: Model, logs: Iterable[Source] | Source, *, within: float | None = None, progress: Progress = no_progress
) -> State:
    """What `model` would miss. The reports of `dataclasses.replace(model, sensitivity=...)` show it.

    A bias, a drift and a loss of gain are injected into each judged channel at 20 moments, and the
    smallest size that raises the alarm at 19 of them is kept.

    Args:
        model: The model to measure.
        logs: Healthy logs that it was not fitted on. Others are left out, with a note.
        within: Seconds for which a fault lasts, and in which it must be found.
        progress: Called with a stage and its share done.

    >>> from keelwatch import fit
    >>> from keelwatch.simulate import boat
    >>> table = measure_sensitivity(fit([boat(seed=seed) for seed in range(8)]), [boat(seed=50)])
    >>> table["channels"]["surge"]["bias"] < 1
    True
    """
    step = model.layout.step
    if within is not None and not 2 * step <= within < math.inf:
        raise UsageError(f"A fault must last at least {duration(2 * step)} for this model, not {within} s.")
    results, notes = _held_out(model, logs)
    judged = [int(np.count_nonzero(~np.isnan(result.timeline.score))) for result in results]
    rows = round(within / step) if within else min(_ROWS, max(judged) // 3)
    trials = _trials(model, results, rows)
    columns = model.layout.having(*JUDGED).tolist()
    channels = {}
    for done, column in enumerate(columns, 1):
        usable = [trial for trial in trials if column in trial.names]
        channels[model.layout.names[column]] = _measure(model.layout.columns[column], column, usable)
        progress("Injecting faults", done / len(columns))
    return {
        "logs": [result.log.name for result in results],
        "seconds": sum(judged) * step,
        "within": rows * step,
        "trials": len(trials),
        "found": len(trials) - _misses(len(trials)),
        "channels": channels,
        "notes": notes,
    }


def _held_out(model: Model, logs: Iterable[Source] | Source) -> tuple[list[Result], list[str]]:
    """The results of the logs that are healthy and new to the model, and notes on the others."""
    results: list[Result] = []
    left_out: dict[str, list[str]] = {}
    for log in each_log(logs):
        if len(results) == TRIALS:
            left_out[f"{TRIALS} logs are enough"] = ["the rest"]
            break
        result = model.check(log)
        if model.was_fitted_on(result.log) is not None:
            left_out.setdefault("the model was fitted on them, which would flatter it", []).append(result.log.name)
        elif result.verdict != "healthy":
            left_out.setdefault(f"their verdict is {result.verdict}", []).append(result.log.name)
        else:
            results.append(result)
    notes = [f"Logs left out because {why}: {listing(names)}." for why, names in left_out.items()]
    if not results:
        raise UsageError(
            " ".join(["No log is fit to measure on.", *notes, "Give healthy logs that were kept out of training."])
        )
    return results, notes


def _trials(model: Model, results: Sequence[Result], rows: int) -> list[_Trial]:
    """Stretches of `rows` rows, spread evenly over the judged time. Half push a channel up, and half down."""
    onsets = [_onsets(result, rows) for result in results]
    places = np.concatenate([np.full(len(times), number) for number, times in enumerate(onsets)])
    if len(places) < TRIALS:
        raise UsageError(
            f"The logs have too few unbroken stretches of {duration(rows * model.layout.step)} to inject faults into. "
            "Give longer logs, or a shorter time with --within."
        )
    chosen = ((np.arange(TRIALS) + 0.5) * len(places) / TRIALS).astype(int)
    trials: list[_Trial] = []
    for number, result in enumerate(results):
        engine, reached = Engine(model.detectors), -math.inf
        located = model.layout.locate(list(result.log.channels))
        log = replace(result.log, channels={name: result.log.channels[name] for name in located})
        for onset in np.concatenate(onsets)[chosen[places[chosen] == number]]:
            for _ in engine.push(log.between(reached, onset)):
                pass
            reached = onset
            stretch = log.between(onset, onset + rows * model.layout.step)
            names = {located[name]: name for name, each in stretch.channels.items() if np.isfinite(each.values).any()}
            trials.append(_Trial(model, _fork(engine, model), stretch, names, (-1) ** len(trials)))
    return trials


def _onsets(result: Result, rows: int) -> Floats:
    """The times that start a stretch of `rows` rows, nearly all judged, with some healthy running before it."""
    judged = np.concatenate([[0], np.cumsum(~np.isnan(result.timeline.score))])
    before, after = judged[:-rows], judged[rows:]
    return result.timeline.time[np.flatnonzero((after - before >= 0.9 * rows) & (before >= 0.05 * judged[-1]))]


def _fork(engine: Engine, model: Model) -> Engine:
    """A copy with its own running state. What was learned never changes, so it is shared."""
    return deepcopy(engine, {id(part): part for part in vars(model).values()})


def _measure(channel: Column, column: int, trials: Sequence[_Trial]) -> State:
    """One channel's row: each kind's smallest size, None if no size was found, or absent if it was not tried."""
    row: State = {"unit": channel.unit}
    if len(trials) < _FEWEST_TRIALS:
        return row
    values = np.concatenate([trial.values(column) for trial in trials])
    row["spread"] = float(values.std())
    scale = max(row["spread"], channel.resolution) or abs(float(values.mean())) or 1.0
    offsets = _ladder(scale / 10_000, channel.turn / 2 or 1000 * scale)
    searches = {"bias": (trials, offsets), "drift": (trials, offsets)}
    # A channel at zero has no gain to lose, and an angle has no natural zero.
    if not channel.turn:
        by_size = sorted(trials, key=lambda trial: float(np.abs(trial.values(column)).mean()))
        searches["gain"] = by_size[len(trials) // 2 :], _ladder(1e-4, 1)
    for kind, (used, sizes) in searches.items():
        row[kind] = smallest_found([partial(trial.alarms, column, kind) for trial in used], sizes, _misses(len(used)))
    return row


def smallest_found(tests: Sequence[Callable[[float], bool]], sizes: Sequence[float], misses: int) -> float | None:
    """The first of the rising `sizes` that at most `misses` tests fail. A test that passes one passes all larger.

    Only the hardest tests decide the answer, so most are run just once: at the best size so far.
    """
    hardest = [0] * (misses + 1)
    for test in tests:
        low, high, stride = hardest[0], hardest[0], 1
        # It climbs, and does not halve the whole range, since an absurd size may leave the rows unjudged.
        while high < len(sizes) and not test(sizes[high]):
            low, high, stride = high + 1, min(high + stride, len(sizes)), min(2 * stride, _LONGEST_STRIDE)
        hardest = sorted([*hardest[1:], bisect_left(sizes, True, low, high, key=test)])
    return sizes[hardest[0]] if hardest[0] < len(sizes) else None


def _misses(trials: int) -> int:
    return trials * MISSES // TRIALS


def _ladder(low: float, high: float) -> list[float]:
    """Round numbers from `low` to `high`, each about a quarter more than the last."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [size for decade in decades for rung in _RUNGS if low <= (size := float(f"{rung}e{decade}")) <= high]
