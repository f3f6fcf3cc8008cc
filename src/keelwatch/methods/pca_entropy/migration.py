"""The method's part in opening a model of format 1."""

from keelwatch.support.types import State


def upgrade(detector: State) -> State:
    """Format 1 had no shaft orders and no throttle check, and weighed a fall in a measure as it did a rise."""
    monitor = detector["monitor"]
    added = {
        "spectra": [],
        "fall_sensitivity": monitor["sensitivity"],
        "baseline": monitor["baseline"] | {"throttles": []},
    }
    return detector | {"monitor": monitor | added}
