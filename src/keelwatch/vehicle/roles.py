"""The parts that a channel can play in a model."""

from enum import StrEnum


class Role(StrEnum):
    """How a channel is treated."""

    CLOCK = "clock"  # a clock or counter: left out
    SETTING = "setting"  # chosen by the operator, or fixed within a mission: left out
    COMMAND = "command"  # explains responses
    RESPONSE = "response"  # judged against commands and other channels
    ANGLE = "angle"  # wraps around: judged by its rate of turn
    POSITION = "position"  # position or environment: left out
    WANDERER = "wanderer"  # drifts slowly when healthy: judged by its change
    FLAG = "flag"  # alarms on a value that training never showed
    ARMED = "armed"  # zero while the vehicle is idle; that time is left out
    DEAD = "dead"  # has no data
    IGNORED = "ignored"

    @property
    def word(self) -> str:
        """What users are shown. Options take it too, while JSON and model files hold the value."""
        return "slow" if self is Role.WANDERER else self.value


JUDGED = (Role.RESPONSE, Role.ANGLE, Role.WANDERER)
USED = (*JUDGED, Role.COMMAND, Role.FLAG, Role.ARMED)
