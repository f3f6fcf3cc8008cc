"""Feeds: what a source has delivered since the last look, as chunks for the engine."""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from keelwatch.alarms.mismatch import mismatch
from keelwatch.errors import ChannelError, ReadError
from keelwatch.live.links import Link, Parcel
from keelwatch.live.timekeeper import DELAY, Timekeeper
from keelwatch.logs.recording import Channel, Message, Recording
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats

TICK = 0.1
"""Seconds between two looks at a source."""
GRACE = 5.0
"""Seconds for which a link that speaks may go without the model's channels."""
_NAMED = 1000
"""Channels that the model has no use for are remembered, to name in a refusal, up to about this many."""
_BUSY = 32_768
"""Bytes in one look that show a source to be running ahead of real time."""
_FASTEST_ROWS = 2000
"""Rows per chunk of a replay at full speed."""


class Feed(ABC):
    """A source of chunks on the stream's clock. None among them marks the start of a new mission."""

    name: str
    speed = 1.0
    ended = False
    busy = False
    """More is waiting, so the next look should come at once."""

    @abstractmethod
    def start(self) -> None:
        """Open the source."""

    @abstractmethod
    def poll(self, now: float) -> Iterator[Recording | None]:
        """What has come by `now`, on `time.monotonic`."""

    def finish(self) -> Iterator[Recording | None]:
        """What was still held back."""
        return iter(())

    def close(self) -> None:  # noqa: B027
        """Let go of the source."""

    @property
    def problem(self) -> str | None:
        """What is known to be wrong with the source."""
        return None

    @property
    def dropped(self) -> Counter[str]:
        """How many samples were left out, by cause."""
        return Counter()


class Replay(Feed):
    """A log, played at some multiple of real time."""

    def __init__(self, log: Recording, layout: Layout, speed: float) -> None:
        _refuse_a_stranger(log, layout)
        used = {name: log.channels[name] for name in layout.locate(list(log.channels))}
        self._log = replace(log, channels=used)
        self.name, self.speed, self.busy = log.name, speed, math.isinf(speed)
        self._stride, self._end = _FASTEST_ROWS * layout.step, self._log.duration
        self._played = -math.inf

    def start(self) -> None:
        """Start the clock."""
        self._began = time.monotonic()

    def poll(self, now: float) -> Iterator[Recording]:
        """The samples whose time has come."""
        until = max(self._played, 0.0) + self._stride
        if math.isfinite(self.speed):
            due = (now - self._began) * self.speed
            until, self.busy = min(until, due), due > until
        chunk, self._played, self.ended = self._log.between(self._played, until), until, until > self._end
        yield chunk


class Parser(ABC):
    """Turns a link's parcels into samples: rows of a stamp and then the layout's columns."""

    remedy = ""
    """What to do about a model that this kind of link cannot serve."""
    complete = False
    """`carried` will not grow any more."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.carried: dict[str, str] = {}
        """The channels that were heard, with their units."""
        self.unreadable = 0
        self.platform = ""
        self.parameters: Mapping[str, float] = {}
        self.messages: list[Message] = []
        """What the autopilot has said and no chunk has carried yet, with stamps like those of the samples."""

    @property
    def heard(self) -> bool:
        """Whether anything readable has come."""
        return bool(self.carried)

    @abstractmethod
    def parse(self, parcels: Sequence[Parcel]) -> Floats:
        """The samples that these parcels complete, in order of arrival."""

    def finish(self, *, ended: bool) -> Floats:
        """The samples that were held back when the input `ended`, or the watch was stopped."""
        return self.blank(0)

    def hear(self, channels: Mapping[str, Channel]) -> dict[str, int]:
        """Note that the link carries these channels. Gives the place in a sample of those that the model uses."""
        places = {name: column + 1 for name, column in self.layout.locate(list(channels)).items()}
        self.carried |= {name: channels[name].unit for name in (channels if len(self.carried) < _NAMED else places)}
        return places

    def blank(self, rows: int) -> Floats:
        """Samples in which nothing is measured yet."""
        return np.full((rows, len(self.layout.columns) + 1), np.nan)


class LinkFeed(Feed):
    """A live link, read by a parser and put in order by a timekeeper."""

    def __init__(self, link: Link, parser: Parser, delay: float = DELAY) -> None:
        self.link, self.parser, self.name = link, parser, link.name
        self._layout = parser.layout
        self._keeper, self._delay = Timekeeper(self._layout, delay), delay
        holds = [column.hold for column in self._layout.columns if math.isfinite(column.hold)]
        self._grace = max(GRACE, float(np.median(holds or 0)))
        self._first_heard = self._last_sample = math.inf
        self._until = -math.inf
        """The time of the last sample that was given out."""
        self._vetted = -1
        self._accepted = self._noisy = False

    def start(self) -> None:
        """Open the link."""
        self.link.start()

    def poll(self, now: float) -> Iterator[Recording | None]:
        """The samples that have waited long enough for late ones."""
        self.ended = self.link.ended
        parcels = self.link.take()
        self.busy = sum(len(parcel.data) for parcel in parcels) >= _BUSY
        self._noisy |= bool(parcels)
        rows = self.parser.parse(parcels)
        if self.parser.heard:
            self._first_heard = min(self._first_heard, now)
            self._vet(final=self.parser.complete or now - self._first_heard > self._grace)
        if len(rows):
            self._last_sample = now
            yield from self._chunks(self._keeper.push(rows))
        elif now - self._last_sample > self._delay:
            yield from self._chunks(self._keeper.flush())
            yield from self._last_words()

    def finish(self) -> Iterator[Recording | None]:
        """Everything that has arrived and was still held back."""
        rows = self.parser.finish(ended=self.ended)
        if self.ended:
            if not self.parser.heard:
                raise ReadError(f"Nothing readable came from {self.name}. Send CSV with a header, or JSON Lines.")
            self._vet(final=True)
        yield from self._chunks(self._keeper.push(rows))
        yield from self._chunks(self._keeper.close())
        yield from self._last_words()

    def close(self) -> None:
        """Close the link."""
        self.link.close()

    @property
    def problem(self) -> str | None:
        """The link's own failure, or that it delivers only noise."""
        noise = self._noisy and not self.parser.heard
        return self.link.problem or ("What arrives is not a vehicle's data" if noise else None)

    @property
    def dropped(self) -> Counter[str]:
        """How many samples were left out, by cause."""
        return self._keeper.dropped + Counter(unreadable=self.parser.unreadable)

    def _vet(self, *, final: bool) -> None:
        """Refuse wrong units as soon as they are seen, and missing channels once they have had time to come."""
        carried = self.parser.carried
        if len(carried) == self._vetted and (self._accepted or not final):
            return
        self._vetted, nothing = len(carried), np.empty(0)
        log = Recording({name: Channel(nothing, nothing, unit) for name, unit in carried.items()}, name=self.name)
        if final:
            _refuse_a_stranger(log, self._layout, self.parser.remedy)
            self._accepted = True
        elif self._layout.locate(list(carried)):
            mismatch(log, self._layout)

    def _chunks(self, blocks: Iterable[Floats | None]) -> Iterator[Recording | None]:
        for rows in blocks:
            if rows is None:
                yield None
                continue
            stamps, *columns = np.ascontiguousarray(rows.T)
            channels = {name: Channel(stamps, values) for name, values in zip(self._layout.names, columns, strict=True)}
            yield self._chunk(channels, self._messages(float(stamps[0]), float(stamps[-1])))
            self._until = float(stamps[-1])

    def _last_words(self) -> Iterator[Recording]:
        """The messages that no sample has followed, at the time of the last one."""
        if self.parser.messages and math.isfinite(self._until):
            messages, self.parser.messages = self.parser.messages, []
            yield self._chunk({}, tuple(replace(message, time=self._until) for message in messages))

    def _chunk(self, channels: Mapping[str, Channel], messages: tuple[Message, ...]) -> Recording:
        platform, parameters = self.parser.platform, self.parser.parameters
        return Recording(channels, name=self.name, platform=platform, parameters=parameters, messages=messages)

    def _messages(self, first: float, last: float) -> tuple[Message, ...]:
        """The messages that are due by `last`. One that is late, or of unknown age, is put at `first`."""
        placed = [(self._keeper.place(message.time), message) for message in self.parser.messages]
        self.parser.messages = [message for at, message in placed if at > last]
        due = [replace(message, time=at if at > self._until else first) for at, message in placed if at <= last]
        return tuple(sorted(due, key=lambda message: message.time))


def _refuse_a_stranger(log: Recording, layout: Layout, remedy: str = "") -> None:
    """A source that lacks most of the needed channels is not this vehicle's. A few may be sensors that are off."""
    found = set(layout.locate(list(log.channels)).values())
    needed = [index for index, column in enumerate(layout.columns) if not column.optional]
    try:
        lacking = mismatch(log, layout)
        if 2 * len(found.intersection(needed)) < len(needed):
            raise ChannelError(lacking)
    except ChannelError as error:
        raise ChannelError(f"{error} {remedy}".rstrip()) from None
