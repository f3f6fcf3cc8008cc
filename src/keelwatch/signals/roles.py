"""What part each channel plays, inferred from its name and its healthy values."""

from collections.abc import Mapping, Sequence

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.logs.recording import matching
from keelwatch.signals.survey import Survey
from keelwatch.support.types import Floats
from keelwatch.support.words import listing
from keelwatch.vehicle.guesses import guess_role, names_a_demand, names_a_fixed_setting, names_a_heading
from keelwatch.vehicle.roles import JUDGED, Role

BY_FORMAT = "known from the log's format"
_VARIES = Role.RESPONSE, "varies"
_NAMED_COMMAND = Role.COMMAND, "named like a command"
_SYNONYMS = {
    "counter": Role.CLOCK,
    "environment": Role.POSITION,
    "slow": Role.WANDERER,
    "ignore": Role.IGNORED,
}


_FEWEST_STEPS = 20
_LAGS = (1, 2, 4, 8)
"""Samples by which one channel may be seen to follow another."""


def assign_roles(
    surveys: Sequence[Survey],
    *,
    commands: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    aliases: Mapping[str, str] | None = None,
) -> dict[str, tuple[Role, str]]:
    """Each channel's role and the reason for it. Giving `commands` turns off the guessing of commands.

    `aliases` maps a format's own name for a channel to the one under which it is judged. Either may be given.
    """
    names = [entry.name for entry in surveys]

    def named(patterns: Sequence[str]) -> list[str]:
        return [(aliases or {}).get(name, name) for name in matching(names, patterns)]

    chosen: dict[str, Role] = {}
    wishes = [(pattern, Role.COMMAND) for pattern in commands or ()]
    wishes += [(pattern, _parse(role)) for pattern, role in (roles or {}).items()]
    for pattern, role in wishes:
        if not (matched := named([pattern])):
            raise UsageError(f"No channel matches {pattern!r}. The logs have: {listing(names, 20)}.")
        chosen |= dict.fromkeys(matched, role)
    chosen |= dict.fromkeys(named(ignore), Role.IGNORED)

    def decide(entry: Survey) -> tuple[Role, str]:
        if entry.hint == Role.IGNORED and entry.name not in chosen:  # first, so that its values are never decoded
            return Role.IGNORED, BY_FORMAT
        if not entry.runs:
            return Role.DEAD, "has no data"
        if entry.name in chosen:
            return chosen[entry.name], "as you asked"
        if entry.hint in JUDGED and not any(run.any() for run in entry.runs):
            return Role.DEAD, "reads only zero, as a sensor that is not fitted does"
        if entry.hint and (commands is None or entry.hint != Role.COMMAND):
            return Role(entry.hint), BY_FORMAT
        return _infer(entry, guess_commands=commands is None)

    found = {entry.name: decide(entry) for entry in surveys}
    varying = [entry for entry in surveys if found[entry.name] == _VARIES]
    if commands is None:
        guessed = [entry for entry in surveys if found[entry.name] == _NAMED_COMMAND]
        found |= _feedback(guessed)
        if not any(role is Role.COMMAND for role, _ in found.values()):
            found |= _leaders(varying)
    # A force that is worked out from a throttle goes on as if all were well, and would vouch for a failed thruster.
    for command in [entry for entry in surveys if found[entry.name][0] is Role.COMMAND]:
        found |= dict.fromkeys(_echoes(command, varying), (Role.COMMAND, f"follows {command.name} exactly"))
    return found


def shortest_turn(steps: Floats, turn: Floats | float) -> Floats:
    """Changes of an angle, taken the short way round."""
    return (steps + turn / 2) % turn - turn / 2


def full_turn(runs: Sequence[Floats], unit: str = "") -> float:
    """One turn in an angle's own unit: from the jumps where it wraps, or else from its unit or its size."""
    span = max(run.max() for run in runs) - min(run.min() for run in runs)
    if _wraps(runs, span):
        # A jump is a turn less the step that was really taken, which is about that of its neighbours.
        turns = []
        for steps in map(np.diff, runs):
            at = np.flatnonzero(np.abs(steps[1:-1]) > 0.8 * span) + 1
            turns.append(np.abs(steps[at] - (steps[at - 1] + steps[at + 1]) / 2))
        return float(np.median(np.concatenate(turns))) if any(map(len, turns)) else float(span)
    size = max(np.abs(run).max() for run in runs)
    if unit.startswith("cdeg") or size > 720:
        return 36000.0
    return 360.0 if unit.startswith(("deg", "°")) or size > 7 else 2 * np.pi


def _parse(role: str) -> Role:
    try:
        return _SYNONYMS.get(role) or Role(role)
    except ValueError:
        raise UsageError(f"{role!r} is not a role. Choose from: {', '.join(each.word for each in Role)}.") from None


def _infer(entry: Survey, *, guess_commands: bool) -> tuple[Role, str]:
    runs, guess = entry.runs, guess_role(entry.name)
    named = guess and guess[0]
    lows, highs = np.array([(run.min(), run.max()) for run in runs]).T
    span = highs.max() - lows.min()
    if guess and named in (Role.IGNORED, Role.CLOCK, Role.SETTING, Role.POSITION):
        return guess
    if named is not Role.WANDERER and all(map(_counts_evenly, runs)):
        return Role.CLOCK, "only counts up"
    if (lows == highs).all() and names_a_fixed_setting(entry.name):
        return Role.SETTING, "fixed, and named like a setting"
    if named is Role.COMMAND and guess_commands:
        return _NAMED_COMMAND
    if span == 0:
        return Role.FLAG, "constant, so any change is news"
    if lows.min() == 0 and span == 1 and all(((run == 0) | (run == 1)).all() for run in runs):
        return Role.FLAG, "only 0 or 1"
    if (lows == highs).all() and named is not Role.WANDERER:
        return Role.SETTING, "fixed within each mission"
    if names_a_heading(entry.name):
        return Role.ANGLE, "named like a heading"
    if any(0.95 < span / turn < 1.01 for turn in (2 * np.pi, 360.0)) and _wraps(runs, span):
        return Role.ANGLE, "wraps around"
    if guess and named is Role.WANDERER:
        return guess
    if _wanders(runs) or all(map(only_rises, runs)):
        return Role.WANDERER, "drifts slowly, without settling"
    return _VARIES


def _feedback(commands: Sequence[Survey]) -> dict[str, tuple[Role, str]]:
    """Of channels that are named like controls, those that only follow another: `rudder` beside `rudder_cmd`."""
    return {
        entry.name: (Role.RESPONSE, f"follows {other.name}")
        for entry in commands
        for other in commands
        if not names_a_demand(entry.name) and names_a_demand(other.name) and _lead(other, entry) > 0
    }


def _leaders(varying: Sequence[Survey]) -> dict[str, tuple[Role, str]]:
    """Commands under any name: they hold perfectly still between jumps, and another channel follows each jump."""
    followed = {
        entry.name: next((other.name for other in varying if other is not entry and _lead(entry, other) > 0.5), None)
        for entry in varying
        if _is_stepwise(entry)
    }
    return {name: (Role.COMMAND, f"moves in steps, which {other} follows") for name, other in followed.items() if other}


def _is_stepwise(entry: Survey) -> bool:
    steps = np.abs(np.concatenate([np.diff(run[:5000]) for run in entry.runs]))
    jumps = steps[steps > 0]
    return _FEWEST_STEPS <= len(jumps) < 0.1 * len(steps) and np.median(jumps) > 5 * jumps.min()


def _lead(one: Survey, other: Survey) -> float:
    """How much better the other's changes follow the first's than they foretell them, as a correlation."""
    pairs = [(a[:5000], b[:5000]) for a, b in zip(one.runs, other.runs, strict=False) if len(a) == len(b)]

    def correlation(lag: int, *, follows: bool) -> float:
        first = np.concatenate([np.empty(0), *(np.diff(a)[lag : len(a) - 1 - lag] for a, _ in pairs)])
        spans = [b[lag + 1 :] - b[1:-lag] for _, b in pairs]  # each over `lag` samples
        second = np.concatenate([np.empty(0), *(span[lag:] if follows else span[:-lag] for span in spans)])
        if len(first) != len(second) or not len(first):
            return 0.0
        return abs(float(first @ second)) / (float(np.linalg.norm(first) * np.linalg.norm(second)) or 1.0)

    pairs = [pair for pair in pairs if len(pair[0]) > 4 * _LAGS[-1]]
    return max(correlation(lag, follows=True) for lag in _LAGS) - correlation(1, follows=False)


def _echoes(command: Survey, others: Sequence[Survey]) -> list[str]:
    """The channels that only rise or only fall with a command, with no lag and no noise."""

    def sample(entry: Survey) -> Floats:
        return np.concatenate([run[:: 1 + len(run) // 500] for run in entry.runs])

    lengths, order = list(map(len, command.runs)), np.argsort(sample(command))
    ordered = {entry.name: sample(entry)[order] for entry in others if list(map(len, entry.runs)) == lengths}
    return [
        name
        for name, values in ordered.items()
        if np.count_nonzero(steps := np.diff(values)) >= 20 and np.abs(steps).sum() < 1.001 * np.ptp(values)
    ]


def only_rises(run: Floats) -> bool:
    """Whether a mission's values never fall, and rise often."""
    if len(run) < 3 or (np.diff(run[:64]) < 0).any():
        return False
    steps = np.diff(run)
    return bool((steps >= 0).all() and np.count_nonzero(steps) >= min(10, len(steps)))


def _counts_evenly(run: Floats) -> bool:
    """Whether it rises at one pace, as a clock does and a warming motor does not."""
    if not only_rises(run):
        return False
    quarters = np.diff(run[np.linspace(0, len(run) - 1, 5).astype(int)])
    return len(run) < _FEWEST_STEPS or bool(quarters.min() > 0.8 * np.median(quarters))


def _wraps(runs: Sequence[Floats], span: float) -> bool:
    """Whether the channel jumps across its whole span, and otherwise moves in small steps."""
    steps = np.concatenate([np.abs(np.diff(run)) for run in runs])
    across = np.count_nonzero(steps > 0.8 * span)
    return bool(across > np.count_nonzero(steps > 0.3 * span) * 0.8)


def _wanders(runs: Sequence[Floats]) -> bool:
    """Whether most of the variance lies between missions or, where they are few, between their thirds."""
    cuts = 1 if len(runs) >= 3 else 3
    if not (samples := [run[:: 1 + len(run) // 3000] for run in runs if len(run) >= 30]):
        return False
    sizes = np.repeat([len(sample) // cuts for sample in samples], cuts)
    values = np.concatenate([sample[: len(sample) // cuts * cuts] for sample in samples])
    starts, values = np.cumsum(sizes) - sizes, values - values[0]
    means, squares = (np.add.reduceat(each, starts) / sizes for each in (values, values**2))
    return bool(means.var() > 3 * (squares - means**2).mean())
