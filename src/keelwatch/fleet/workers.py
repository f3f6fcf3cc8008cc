"""Where the logs are checked: in this process, on every core, or on a Dask cluster."""

import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from keelwatch.errors import UsageError
from keelwatch.fleet.task import Outcome, Task, check_one
from keelwatch.model.checker import Checker
from keelwatch.support.extras import require

_WORTH_A_POOL = 2.0
"""Seconds of work left. Starting worker processes takes about a third of this."""
_LARGE = 200 * 2**20
"""Bytes of logs that are worth a pool without being timed first."""
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
_SCHEDULER_TIMEOUT = 10.0


def _died(task: Task) -> Outcome:
    return task.failed(f"The process that was checking {task.path} died. The log may be damaged or too large.")


def on_this_machine(model: Checker, tasks: Sequence[Task], jobs: int | None) -> Iterator[Outcome]:
    """Work in this process for as long as what is left looks too short to pay for a pool."""
    left = deque(tasks)
    weights = deque(_weight(task.path) for task in tasks)
    to_do, done, seconds = sum(weights), 0, 0.0
    while left:
        # The first log pays for imports, so it says nothing about the pace unless it was slow.
        timed = len(tasks) - len(left) > 2 or seconds > _WORTH_A_POOL / 2
        long = to_do > _LARGE or (timed and seconds * to_do > _WORTH_A_POOL * done)
        if len(left) > 1 and (jobs > 1 if jobs else long and (os.cpu_count() or 1) > 1):
            yield from _on_pool(model, left, jobs)
            return
        began, weight = time.perf_counter(), weights.popleft()
        outcome = check_one(model, left.popleft())
        to_do, done, seconds = to_do - weight, done + weight, seconds + time.perf_counter() - began
        yield outcome


def _weight(path: Path) -> int:
    """A log's size in bytes, plus what opening any log costs."""
    return 50_000 + (os.path.getsize(path) if os.path.isfile(path) else 0)  # noqa: PTH113, PTH202 (these never raise)


def _on_pool(model: Checker, tasks: Sequence[Task], jobs: int | None) -> Iterator[Outcome]:
    """When a worker dies, try the first unfinished log alone, and then go on with a new pool."""
    # Unlike the standard pools, loky neither forks Polars' threads nor runs the caller's script again.
    from joblib.externals import loky

    cores = loky.cpu_count()
    left, alone = deque(tasks), False
    while left:
        workers = 1 if alone else min(jobs or cores, len(left))
        limits = {name: os.environ.get(name, str(max(1, cores // workers))) for name in _THREAD_LIMITS}
        pool = loky.ProcessPoolExecutor(workers, initializer=_adopt, initargs=(model,), env=limits)
        try:
            futures = deque(pool.submit(_check_adopted, task) for task in ([left[0]] if alone else left))
            while futures:
                yield futures.popleft().result()
                left.popleft()
            alone = False
        except loky.BrokenProcessPool:
            if alone:
                yield _died(left.popleft())
            alone = not alone
        finally:
            pool.shutdown(kill_workers=True)


_adopted: list[Checker] = []
"""In a worker process: the model, which is sent once rather than with every log."""


def _adopt(model: Checker) -> None:
    _adopted.append(model)


def _check_adopted(task: Task) -> Outcome:
    return check_one(_adopted[0], task)


def on_cluster(model: Checker, tasks: Sequence[Task], scheduler: str) -> Iterator[Outcome]:
    """Dask itself gives the logs of a dead worker to the others."""
    from concurrent.futures import CancelledError

    dask = require("distributed", extra="dask", purpose="--scheduler")
    try:
        client = dask.Client(scheduler, timeout=_SCHEDULER_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {scheduler}. Check the address, or start one with `dask scheduler`."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _SCHEDULER_TIMEOUT)
        except TimeoutError as error:
            raise UsageError(f"The cluster has no workers. Start some with `dask worker {scheduler}`.") from error
        # A task, unlike scattered data, is computed again if the worker that holds it dies.
        shared = client.submit(_same, model, pure=False)
        placed = [replace(t, path=t.path.absolute(), page=t.page and t.page.absolute()) for t in tasks]
        futures = deque(client.map(check_one, [shared] * len(placed), placed, pure=False))
        for task in tasks:
            try:
                yield replace(futures.popleft().result(), path=task.path)
            except dask.KilledWorker:
                yield _died(task)
            except CancelledError as error:
                raise UsageError(f"The Dask scheduler at {scheduler} went away. Restart it and run again.") from error


def _same(model: Checker) -> Checker:
    return model
