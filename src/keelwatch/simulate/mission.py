"""What the simulators ask of a mission's options."""

from collections.abc import Sequence

from keelwatch.errors import UsageError

_ROW = 0.1  # s


def checked_onset(
    vehicle: str, faults: Sequence[str], fault: str | None, duration: float, onset: float | None
) -> float:
    """When the fault begins: half way, unless `onset` says otherwise."""
    if fault is not None and fault not in faults:
        raise UsageError(f"The {vehicle} has no fault {fault!r}. Choose from: {', '.join(faults)}.")
    if not 1 <= duration <= 1e6:
        raise UsageError(f"The duration must lie between 1 s and a million, not {duration}.")
    onset = duration / 2 if onset is None else onset
    if fault and not 0 <= onset < duration - _ROW:
        raise UsageError(f"The onset ({onset} s) must lie within the mission ({duration} s).")
    return onset
