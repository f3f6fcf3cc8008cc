"""What part each channel plays, inferred from its name and its healthy values."""

from collections.abc import Mapping, Sequence

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.logs.recording import matching
from keelwatch.signals.survey import Survey
from keelwatch.support.types import Floats
from keelwatch.support.words import listing
from keelwatch.vehicle.names import name_words
from keelwatch.vehicle.roles import Role

_VARIES = Role.RESPONSE, "varies"
_SYNONYMS = {
    "counter": Role.CLOCK,
    "environment": Role.POSITION,
    "slow": Role.WANDERER,
    "ignore": Role.IGNORED,
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LABEL = _words("label labels anomaly changepoint class")
_CLOCK = _words("time timestamp stamp index idx seq sequence counter uptime unnamed")
_SETTING = _words("bias offset zero param setting mode id")
_WARNING = _words("alarm alert leak fault error err warning flag")
_COMMAND = _words("cmd command commanded setpoint sp demand desired throttle thr pwm rcou servo")
_MEASURED = _words("current curr rpm temp temperature voltage volt measured feedback actual vibration")
_PLACE = _words("lat latitude lon lng longitude alt altitude northing easting wind")
_FRAME = _words("ned enu utm pos position north east")
_MOTION = _words("rate vel velocity speed dot acc accel vx vy vz v error err")
_HEADING = _words("yaw heading hdg course cog psi bearing")
_SLOW = _words("temp temperature thermocouple humidity battery batt soc")


def assign_roles(
    surveys: Sequence[Survey],
    *,
    commands: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
) -> dict[str, tuple[Role, str]]:
    """Each channel's role and the reason for it. Giving `commands` turns off the guessing of commands."""
    names = [entry.name for entry in surveys]
    chosen: dict[str, Role] = {}
    wishes = [(pattern, Role.COMMAND) for pattern in commands or ()]
    wishes += [(pattern, _parse(role)) for pattern, role in (roles or {}).items()]
    for pattern, role in wishes:
        if not (matched := matching(names, [pattern])):
            raise UsageError(f"No channel matches {pattern!r}. The logs have: {listing(names, 20)}.")
        chosen |= dict.fromkeys(matched, role)
    chosen |= dict.fromkeys(matching(names, ignore), Role.IGNORED)

    def decide(entry: Survey) -> tuple[Role, str]:
        if not entry.runs:
            return Role.DEAD, "has no data"
        if entry.name in chosen:
            return chosen[entry.name], "as you asked"
        if entry.hint and (commands is None or entry.hint != Role.COMMAND):
            return Role(entry.hint), "known from the log's format"
        return _infer(entry, guess_commands=commands is None)

    found = {entry.name: decide(entry) for entry in surveys}
    # A force that is worked out from a throttle goes on as if all were well, and would vouch for a failed thruster.
    varying = [entry for entry in surveys if found[entry.name] == _VARIES]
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
        raise UsageError(f"{role!r} is not a role. Choose from: {', '.join(Role)}.") from None


def _infer(entry: Survey, *, guess_commands: bool) -> tuple[Role, str]:
    words, runs = name_words(entry.name), entry.runs
    lows, highs = np.array([(run.min(), run.max()) for run in runs]).T
    span = highs.max() - lows.min()
    if words & _LABEL:
        return Role.IGNORED, "named like a label"
    if words & _CLOCK or all(_counts_up(run) for run in runs):
        return Role.CLOCK, "named like a clock or counter" if words & _CLOCK else "only counts up"
    if (lows == highs).all() and words & _SETTING and not words & _WARNING:
        return Role.SETTING, "fixed, and named like a setting"
    if guess_commands and words & _COMMAND and not words & _MEASURED:
        return Role.COMMAND, "named like a command"
    if words & _PLACE or words in ({"x"}, {"y"}) or (words & _FRAME and not words & (_MOTION | _MEASURED)):
        return Role.POSITION, "named like a position or the environment"
    if span == 0:
        return Role.FLAG, "constant, so any change is news"
    if lows.min() == 0 and span == 1 and all(((run == 0) | (run == 1)).all() for run in runs):
        return Role.FLAG, "only 0 or 1"
    if (lows == highs).all():
        return Role.SETTING, "fixed within each mission"
    if words & _HEADING and not words & (_MOTION | {"w", "gyro", "moment", "torque"}):
        return Role.ANGLE, "named like a heading"
    if any(0.95 < span / turn < 1.01 for turn in (2 * np.pi, 360.0)) and _wraps(runs, span):
        return Role.ANGLE, "wraps around"
    if words & _SLOW and not words & {"current", "curr", "power"}:
        return Role.WANDERER, "named like a temperature or a battery"
    if _wanders(runs):
        return Role.WANDERER, "drifts slowly, without settling"
    return _VARIES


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


def _counts_up(run: Floats) -> bool:
    if len(run) < 3 or (np.diff(run[:64]) < 0).any():
        return False
    steps = np.diff(run)
    return bool((steps >= 0).all() and np.count_nonzero(steps) >= min(10, len(steps)))


def _wraps(runs: Sequence[Floats], span: float) -> bool:
    """Whether the channel jumps across its whole span, and otherwise moves in small steps."""
    steps = np.concatenate([np.abs(np.diff(run)) for run in runs])
    across = np.count_nonzero(steps > 0.8 * span)
    return bool(across > np.count_nonzero(steps > 0.3 * span) * 0.8)


def _wanders(runs: Sequence[Floats]) -> bool:
    """Whether most of the variance lies between missions, or between the thirds of a mission."""
    parts = [part for run in runs if len(run) >= 30 for part in np.array_split(run[:: 1 + len(run) // 3000], 3)]
    if not parts:
        return False
    return bool(np.var([part.mean() for part in parts]) > 3 * np.mean([part.var() for part in parts]))
