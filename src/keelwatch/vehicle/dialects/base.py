"""What the vocabulary needs to know of one format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from keelwatch.logs.recording import Recording
from keelwatch.vehicle.roles import Role

Sources = Mapping[str, Sequence[str]]
"""By quantity, the channels that may hold it, best first, each as `parse_source` takes it."""


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """The names under which one format, or one kind of vehicle, logs each quantity."""

    recognises: Callable[[Recording], bool]
    sources: Sources = field(default_factory=dict)
    roles: Mapping[Role, str] = field(default_factory=dict)
    """Globs, separated by spaces, for channels whose role no quantity gives. A later role overrules an earlier one."""
    others: Role | None = None
    """The role of every other channel. With None they are inferred, as a table's are."""
    renames: bool = False
    """A model knows its channels by their quantities, so that one model serves every format of the vehicle."""
    step: float = 0.1
    """Seconds between the rows on which the checks run."""
    hold: float = 2.5
    """Seconds for which a sample stands. Telemetry sends its slowest streams once a second, and loses some."""


def merged(*tables: Sources) -> dict[str, list[str]]:
    """Several tables of sources as one, in which the earlier tables' channels come first."""
    quantities = dict.fromkeys(quantity for table in tables for quantity in table)
    return {quantity: [source for table in tables for source in table.get(quantity, ())] for quantity in quantities}
