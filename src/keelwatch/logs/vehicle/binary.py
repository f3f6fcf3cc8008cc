"""Finding and unpacking fixed-layout records in bulk: what DataFlash and MAVLink have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keelwatch.errors import LimitError
from keelwatch.limits import MAX_AUTOPILOT_LOG_BYTES
from keelwatch.logs.recording import Channel, deferred
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.support.words import count

type Bytes = NDArray[np.uint8]

PADDING = 512
"""Zeros after a buffer's data, so that a record of any length can be looked at from any offset."""
WINDOW = 2**20
"""Bytes searched at a time: few enough to stay in the cache."""


@dataclass(frozen=True)
class Field:
    """One number in a record."""

    name: str
    dtype: str
    offset: int
    unit: str = ""
    scale: float = 1.0
    sentinels: tuple[float, ...] = ()
    """Stored values that mean "not measured"."""
    terms: tuple[Field, ...] = ()
    """If there are any, the number is the sum of those that were measured."""


def checked_size(path: Path) -> int:
    """The file's size, if it is small enough to decode in memory."""
    if (size := path.stat().st_size) > MAX_AUTOPILOT_LOG_BYTES:
        raise LimitError(
            f"{path.name} holds {size / 2**30:.1f} GiB, and the limit is {MAX_AUTOPILOT_LOG_BYTES / 2**30:g} GiB. "
            "Split it into missions."
        )
    return size


def load(path: Path) -> Bytes:
    """A file's bytes, followed by `PADDING`."""
    size = checked_size(path)
    buffer = np.zeros(size + PADDING, dtype=np.uint8)
    with path.open("rb") as file:
        file.readinto(buffer.data[:size])
    return buffer


def at_every_byte(buffer: Bytes, dtype: str) -> NDArray[Any]:
    """A view whose item i is the value that starts at byte i."""
    return np.ndarray(len(buffer) - np.dtype(dtype).itemsize + 1, dtype, buffer, strides=(1,))


def text(raw: bytes) -> str:
    """A fixed-width string, up to its first NUL."""
    return raw.partition(b"\0")[0].decode(errors="replace")


def disjoint(starts: Ints, ends: Ints) -> Bools:
    """Which spans remain when, from the left, each one hides those that start inside it."""
    keep = np.ones(len(starts), dtype=bool)
    clashes = np.flatnonzero(ends[:-1] > starts[1:])
    reached = 0
    for index, following in zip(clashes.tolist(), np.searchsorted(starts, ends[clashes]).tolist(), strict=True):
        if index >= reached:
            keep[index + 1 : following] = False
            reached = following
    return keep


def groups(keys: NDArray[Any]) -> Iterator[tuple[Any, Ints]]:
    """Each distinct key, with the ascending indices at which it stands."""
    if len(keys) and (keys == keys[0]).all():
        yield keys[0].item(), np.arange(len(keys))
    elif len(keys):
        order = np.argsort(keys, kind="stable")
        ranked = keys[order]
        cuts = [0, *(np.flatnonzero(ranked[1:] != ranked[:-1]) + 1).tolist(), len(keys)]
        for first, last in pairwise(cuts):
            yield ranked[first].item(), order[first:last]


def instances(keys: NDArray[Any]) -> dict[str, Ints]:
    """The rows of each instance, by its part of a channel's name: `[0]`, or `[Lights1]`."""
    found: dict[str, list[Ints]] = {}
    for key, rows in groups(keys):  # one name may be several keys, with different rubbish after its NUL
        found.setdefault(f"[{text(key) if isinstance(key, bytes) else key}]", []).append(rows)
    return {label: parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts)) for label, parts in found.items()}


def records(buffer: Bytes, starts: Ints, size: int, lengths: Ints | None = None) -> Bytes:
    """A copy of the records, with shape (n, size). Bytes past a record's own length are zero."""
    rows: Bytes = at_every_byte(buffer, f"V{size}")[starts].view(np.uint8).reshape(-1, size)
    if lengths is not None and (shortest := int(lengths.min())) < size:
        rows[:, shortest:] *= np.arange(shortest, size) < lengths[:, None]
    return rows


def unpacked(
    fields: Sequence[Field], buffer: Bytes, starts: Ints, time: Floats, lengths: Ints | None = None
) -> dict[str, Channel]:
    """A channel for each field of some records of one type. None is decoded until its values are used."""
    rows = _Rows(fields, buffer, starts, lengths)
    return {field.name: deferred(time, partial(rows.values, field), field.unit) for field in fields}


@dataclass
class _Rows:
    fields: Sequence[Field]
    buffer: Bytes
    starts: Ints
    lengths: Ints | None

    @cached_property
    def _gathered(self) -> Bytes:
        """The records lie all over the file, so they are fetched once for all their fields."""
        terms = (term for field in self.fields for term in field.terms or [field])
        size = max(term.offset + np.dtype(term.dtype).itemsize for term in terms)
        return records(self.buffer, self.starts, size, self.lengths)

    def values(self, field: Field) -> Floats:
        if field.terms:
            terms = np.array([self.values(term) for term in field.terms])
            return np.where(np.isnan(terms).all(axis=0), np.nan, np.nansum(terms, axis=0))
        return field_values(self._gathered, field)


def field_values(rows: Bytes, field: Field) -> Floats:
    """One field of some records, which are the rows: scaled, and with NaN in place of sentinels."""
    stored: NDArray[Any] = np.ndarray(len(rows), field.dtype, rows, field.offset, rows.strides[:1])
    with np.errstate(invalid="ignore", over="ignore"):  # any bits may stand where a float should
        values = stored.astype(float)
        for sentinel in field.sentinels:
            values[values == sentinel] = np.nan
        if field.scale != 1:
            values *= field.scale
    return values


def damage_notes(starts: Ints, ends: Ints, size: int, cause: str) -> list[str]:
    """Say which of a file's `size` bytes lie outside the records that were read."""
    holes = starts - np.append(0, ends[:-1])
    notes = []
    if lost := int(holes.sum()):
        places = count(int(np.count_nonzero(holes)), "place")
        notes.append(f"Skipped {count(lost, 'byte')} ({100 * lost / size:.2g}% of the file) in {places}: {cause}.")
    if tail := size - int(ends.max(initial=0)):
        notes.append(f"The file is cut short, as by a power cut: its last {count(tail, 'byte')} could not be read.")
    return notes
