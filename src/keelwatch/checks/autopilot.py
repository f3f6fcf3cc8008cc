"""The errors and failsafes that the autopilot itself reports."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Check, Scope, Symptom
from keelwatch.checks.motion import AUTOPILOTS
from keelwatch.checks.signals import Signals
from keelwatch.logs.recording import CRITICAL, ERROR, Message
from keelwatch.methods.evidence import Evidence
from keelwatch.support.types import State
from keelwatch.support.words import clock

_TOPICS = (
    ("battery", r"battery.*(failsafe|is low|is critical)|(low|critical|emergency) battery", "return", "the battery"),
    ("depth sensor", r"depth sensor error|bad depth", "return", "the depth sensor and its cable"),
    ("hull", r"internal (pressure|temperature) critical", "return", "the hull for water and heat"),
    ("attitude", r"^crash|thrust loss", "return", "the thrusters and the trim"),
    ("link", r"lost manual control|heartbeat lost|(radio|gcs|station|input) failsafe", "repair", "the tether or radio"),
    ("navigation", r"^ekf (bad|check|failsafe|variance)", "repair", "the compass and the position sensor"),
    ("autopilot", r"internal ?error|^cpu:|^wdg", "return", "the autopilot's power and firmware"),
)
"""The part, the words that tell of it, the advice and what to check. DataFlash keeps no severity for its texts."""
_OTHER = ("autopilot", "", "repair", "what the autopilot's manual says of that message")
_ROUTINE = re.compile(r"^(pre)?arm|^preflight|leak|cleared|resolved|regained|recovered|lane switch|primary changed")
"""Refusals to arm, good news and routine changes are sent as critical too. Leaks have their own check."""
_AFTER_DISARMING = 2.0
"""Seconds. A failsafe that disarms the vehicle may be reported just after it has."""
_SCORE = 3.0


class AutopilotCheck(Check):
    """What is said while the vehicle is disarmed is passed over: links and sensors come and go on deck."""

    name = "autopilot"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._last_armed = -math.inf
        self._listening = False

    def push(self, signals: Signals) -> Sequence[Symptom]:
        """One symptom for each part that is reported."""
        self._listening |= signals.log.platform in AUTOPILOTS
        symptoms = list(self._reports(signals)) if signals.messages else []
        if signals.armed.any():
            self._last_armed = signals.time[signals.armed][-1]
        return symptoms

    def scope(self) -> Scope:
        """A table holds no messages, and nothing is said of them."""
        return Scope(checked=("the autopilot's own errors",) if self._listening else ())

    def _reports(self, signals: Signals) -> Iterator[Symptom]:
        last_armed = np.maximum.accumulate(np.where(signals.armed, signals.time, self._last_armed))
        said: dict[tuple[str, str, str, str], dict[int, Message]] = {}
        for row, message in signals.messages:
            if signals.time[row] - last_armed[row] <= _AFTER_DISARMING and (topic := _topic(message)):
                said.setdefault(topic, {}).setdefault(row, message)
        for topic, messages in said.items():
            score = np.zeros(len(signals))
            score[list(messages)] = _SCORE
            yield Symptom(f"{topic[0]} {topic[2]}", score, partial(_cause, topic, messages))


def _topic(message: Message) -> tuple[str, str, str, str] | None:
    text = message.text.casefold()
    if message.cleared or _ROUTINE.search(text):
        return None
    is_grave = message.severity <= (ERROR if message.subsystem else CRITICAL)
    return next((topic for topic in _TOPICS if re.search(topic[1], text)), _OTHER if is_grave else None)


def _cause(topic: tuple[str, str, str, str], messages: dict[int, Message], row: int, start: float) -> Cause:
    (part, _, advice, what), message = topic, messages[row]
    text = f'the autopilot reported "{message.text}"'
    return Cause(
        kind="autopilot error",
        part=part,
        summary=f"At {clock(start)} {text}.",
        brief=message.text.encode("ascii", "replace").decode()[:40],
        action=f"Surface or return now, then check {what}."
        if advice == "return"
        else f"Surface if it comes back. Before the next mission, check {what}.",
        advice=advice,
        evidence=(Evidence("messages", "flag", _SCORE, start, message.time, None, None, "", text),),
    )
