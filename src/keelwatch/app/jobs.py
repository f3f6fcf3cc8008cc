"""The queue of changes to the book.

A child process makes them. So a log that exhausts the memory costs only its own job, the pages and the live watch
stay quick meanwhile, and the memory goes back when the work is done.
"""

import itertools
import json
import secrets
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from keelwatch.support.types import State

_IDLE = 60.0
"""Seconds for which the child waits for more work."""
_KEPT = 500
"""Finished jobs whose outcome a page can still ask for."""
_SHOWN = ("id", "action", "label", "state", "stage", "share", "message", "mission", "verdict", "is_background")


@dataclass(eq=False)
class Job:
    """One change, and how far it has come."""

    action: str
    """A key of `worker.ACTIONS`."""
    label: str
    arguments: State = field(default_factory=dict)
    is_background: bool = False
    """Nobody is waiting for it, so others go first."""
    then: Callable[[], None] | None = None
    """Called once it is over, however it ended."""
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    state: str = "waiting"
    """Then "running", and at last "done", "duplicate" or "failed"."""
    stage: str = ""
    share: float = 0.0
    message: str = ""
    mission: str = ""
    verdict: str = ""

    def to_dict(self) -> State:
        """What a page is told."""
        return {name: getattr(self, name) for name in _SHOWN}


class Jobs:
    """Runs jobs one at a time, from entering its context until leaving it."""

    def __init__(self, book: Path) -> None:
        self._book = book.absolute()
        self._changed = threading.Condition()
        self._urgent, self._background, self._over = deque[Job](), deque[Job](), deque[Job](maxlen=_KEPT)
        self._running: Job | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self.succeeded = 0
        """How many jobs have changed the book. A file's date may be too coarse to tell."""
        self._is_closed = False
        self._thread = threading.Thread(target=self._work, name="jobs", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *failure: object) -> None:
        with self._changed:
            self._is_closed = True
            if self._child:
                self._child.kill()  # each change is one transaction, so the book stays whole
            self._changed.notify()
        self._thread.join()

    def submit(self, job: Job) -> Job:
        """Put a job in the queue."""
        with self._changed:
            (self._background if job.is_background else self._urgent).append(job)
            self._changed.notify()
        return job

    def report_failure(self, label: str, message: str) -> None:
        """Tell the pages of something that failed outside the queue."""
        with self._changed:
            self._over.append(Job("notice", label, is_background=True, state="failed", message=message))

    def status(self) -> State:
        """The jobs, oldest first. Of those that wait in the background, only their number."""
        with self._changed:
            jobs = itertools.chain(self._over, filter(None, [self._running]), self._urgent)
            return {"jobs": [job.to_dict() for job in jobs], "backlog": len(self._background)}

    def _work(self) -> None:
        while not self._is_closed:
            with self._changed:
                self._changed.wait_for(lambda: self._urgent or self._background or self._is_closed, _IDLE)
                queue = self._urgent or self._background
                job = self._running = queue.popleft() if queue and not self._is_closed else None
            if not job:
                self._dismiss()
                continue
            outcome = self._run(job)
            with self._changed:
                vars(job).update(outcome)
                self._over.append(job)
                self._running = None
                self.succeeded += job.state == "done"
            if job.then:
                job.then()
        self._dismiss()

    def _run(self, job: Job) -> State:
        job.state = "running"
        with suppress(OSError):
            child = self._hire()
            assert child.stdin and child.stdout
            child.stdin.write(json.dumps([job.action, job.arguments]).encode() + b"\n")
            child.stdin.flush()
            for line in child.stdout:
                news: State = json.loads(line)
                if "state" in news:
                    return news
                vars(job).update(news)
        self._dismiss()
        return {
            "state": "failed",
            "message": f"The work on {job.label} was cut short, most likely for lack of memory. The logbook is whole. "
            "Try again on a computer with more memory.",
        }

    def _hire(self) -> subprocess.Popen[bytes]:
        if self._child and self._child.poll() is not None:
            self._dismiss()
        with self._changed:
            if self._is_closed:
                raise InterruptedError
            # -P keeps the current folder, which may hold anything, from being searched for modules.
            command = [sys.executable, "-P", "-m", "keelwatch.app.worker", str(self._book)]
            self._child = self._child or subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            return self._child

    def _dismiss(self) -> None:
        with self._changed:
            child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.kill()
