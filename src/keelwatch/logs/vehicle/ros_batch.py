"""A bag's messages, some thousands at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keelwatch.support.types import Floats, Ints

MOST_MESSAGES, MOST_BYTES = 8192, 2**23
"""In one batch. A single message may be larger."""


class Batch(NamedTuple):
    """Messages that lie in one run of bytes. Each array has shape (messages,)."""

    keys: Ints
    """Of each message's topic."""
    times: Floats
    starts: Ints
    ends: Ints
    data: bytes

    @classmethod
    def of(cls, messages: Sequence[tuple[int, float, bytes]]) -> Batch:
        """From each message's key, time and bytes. There must be at least one."""
        keys, times, data = zip(*messages, strict=True)
        sizes = np.fromiter(map(len, data), np.intp, len(data))
        ends = np.cumsum(sizes)
        return cls(np.array(keys), np.array(times), ends - sizes, ends, b"".join(data))

    def take(self, rows: Ints) -> Batch:
        """Some of the messages."""
        return Batch(self.keys[rows], self.times[rows], self.starts[rows], self.ends[rows], self.data)

    def each(self) -> Iterator[tuple[int, float, bytes]]:
        """Each message's key, time and bytes."""
        for key, time, start, end in zip(*(column.tolist() for column in self[:4]), strict=True):
            yield key, time, self.data[start:end]
