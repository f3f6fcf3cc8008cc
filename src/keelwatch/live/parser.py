"""What every kind of link must be able to make of its bytes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from keelwatch.live.columns import Columns
from keelwatch.live.links import Parcel
from keelwatch.logs.recording import Message
from keelwatch.model.checker import Checker
from keelwatch.support.types import Floats

GRACE = 5.0
"""Seconds that a link may take to show what it carries."""


class Parser(ABC):
    """Turns a link's parcels into samples, as `Columns` lays them out."""

    remedy = ""
    """What to do about a model that this kind of link cannot serve."""
    complete = False
    """No more channels will be heard of."""

    def __init__(self, checker: Checker, name: str) -> None:
        self.checker, self.name, self.columns = checker, name, Columns(checker)
        self.unreadable = 0
        self.platform = ""
        self.parameters: Mapping[str, float] = {}
        self.notes: tuple[str, ...] = ()
        """What a file's reader would remark on."""
        self.messages: list[Message] = []
        """What the autopilot has said and no chunk has carried yet, with stamps like those of the samples."""

    @property
    def heard(self) -> bool:
        """Whether anything readable has come."""
        return bool(self.columns.heard)

    @abstractmethod
    def parse(self, parcels: Sequence[Parcel]) -> Floats:
        """The samples that these parcels complete, in order of arrival."""

    def finish(self, *, ended: bool) -> Floats:
        """The samples that were held back when the input `ended`, or the watch was stopped."""
        return self.columns.blank(0)

    def forget(self) -> None:  # noqa: B027
        """Lower any flag that is kept raised from a single report."""
