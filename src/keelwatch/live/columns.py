"""Which of a link's channels are kept, and the place of each in a sample."""

from collections.abc import Iterable, Mapping

import numpy as np

from keelwatch.limits import MAX_MODEL_CHANNELS
from keelwatch.logs.recording import Channel, name_key
from keelwatch.model.checker import Checker
from keelwatch.model.model import Model
from keelwatch.support.types import Floats
from keelwatch.vehicle.columns import KNOWN_COLUMNS
from keelwatch.vehicle.dialects import DIALECTS, TABLE
from keelwatch.vehicle.names import names_a_leak
from keelwatch.vehicle.quantities import quantity_named
from keelwatch.vehicle.sources import parse_source

_MOST_KEPT = 2 * MAX_MODEL_CHANNELS
_MOST_NAMED = 1000
"""Channels that are of no use are remembered, to name in a refusal, up to about this many."""


class Columns:
    """A sample is a row: its stamp, then each kept channel in the order first heard, NaN where not measured.

    Channels keep the source's own names and units, so the stream translates a link just as it does a file. It keeps
    those that the model, the vehicle file or the vocabulary knows, and any that speaks of a leak.
    """

    def __init__(self, checker: Checker) -> None:
        self.layout = checker.layout if isinstance(checker, Model) else None
        self.step = self.layout.step if self.layout else TABLE.step
        self.places: dict[str, int] = {}
        self.states: list[bool] = []
        """For each kept channel, whether it may be sent only when it changes."""
        self.heard: dict[str, Channel] = {}
        """Every channel that was heard, with its unit and, if it is kept, its first reading."""
        self._lasts: dict[str, bool] = {}
        for dialect in DIALECTS:
            self._want_quantities(dialect.sources)
        for name in KNOWN_COLUMNS:
            self._want(name, lasts=False)
        if checker.vehicle:
            self._want_quantities({name: [source] for name, source in checker.vehicle.channels.items()})
        for column in self.layout.columns if self.layout else ():
            self._want(column.name, lasts=bool(np.isinf(column.hold)))

    def knows(self, name: str) -> bool:
        """Whether the model, the vehicle file or the vocabulary names this channel."""
        return name_key(name) in self._lasts

    def knows_any(self, prefix: str) -> bool:
        """Whether the name of any known channel starts like this."""
        return any(key.startswith(name_key(prefix)) for key in self._lasts)

    def wants(self, name: str) -> bool:
        """Whether a channel would be kept."""
        return self.knows(name) or names_a_leak(name)

    def hear(self, channels: Mapping[str, Channel]) -> dict[str, int]:
        """Note that the link carries these channels. Gives the place in a sample of those that are kept."""
        for name in [name for name in channels if name not in self.places]:
            if is_kept := self.wants(name) and len(self.places) < _MOST_KEPT:
                self.places[name] = len(self.places) + 1
                self.states.append(self._lasts.get(name_key(name), True))
            if is_kept or len(self.heard) < _MOST_NAMED:
                values = channels[name].values if is_kept else np.empty(0)
                first = values[np.isfinite(values)][:1].copy()
                self.heard[name] = Channel(np.zeros(len(first)), first, channels[name].unit)
        return {name: self.places[name] for name in channels if name in self.places}

    def blank(self, rows: int) -> Floats:
        """Samples in which nothing is measured yet."""
        return np.full((rows, len(self.places) + 1), np.nan)

    def joined(self, *blocks: Floats) -> Floats:
        """Blocks of samples as one, with room for every channel that has been heard since they were made."""
        return np.concatenate([widened(block, len(self.places) + 1) for block in blocks])

    def channels(self, rows: Floats) -> dict[str, Channel]:
        """Samples as channels that share one clock."""
        stamps, *columns = np.ascontiguousarray(rows.T)
        named = zip(self.places, columns, strict=False)
        return {name: Channel(stamps, values, self.heard[name].unit) for name, values in named}

    def _want_quantities(self, sources: Mapping[str, Iterable[str]]) -> None:
        for name, candidates in sources.items():
            quantity = quantity_named(name)
            for source in map(parse_source, candidates):
                self._want(source.channel, lasts=bool(quantity and quantity.lasts))

    def _want(self, name: str, *, lasts: bool) -> None:
        self._lasts[name_key(name)] = lasts or self._lasts.get(name_key(name), False)


def widened(rows: Floats, width: int) -> Floats:
    """The samples, with NaN in the columns that were added after them."""
    added = width - rows.shape[1]
    return np.hstack([rows, np.full((len(rows), added), np.nan)]) if added else rows
