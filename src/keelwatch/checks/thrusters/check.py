"""The check that follows every thruster."""

from keelwatch.checks.base import Check, Scope, Symptom
from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters.health import ThrusterHealth, ThrusterHistory


class ThrusterCheck(Check):
    """Without a model, a mission is healthy only if this check could judge it."""

    name = "thrusters"
    coverage = 0.0
    """The share of the armed time that it judged."""
    keeps_history = False
    """Set by `check`. A stream leaves it off, to keep its memory bounded."""

    def push(self, signals: Signals) -> list[Symptom]:
        """Judge the next rows."""
        return []

    def scope(self) -> Scope:
        """Which thrusters could be judged."""
        return Scope(unchecked=("thrusters (the vehicle's frame is not known)",))

    def doubt(self) -> str | None:
        """Why the thrusters cannot be called sound, with the remedy; None if they can."""
        return "The thrusters could not be checked, since the vehicle's frame is not known."

    def doubt_now(self) -> str | None:
        """The same for the latest row of a mission that is still going on."""
        return self.doubt()

    def health(self) -> tuple[ThrusterHealth, ...]:
        """Each thruster's present state; none if the frame is not known."""
        return ()

    def history(self) -> ThrusterHistory | None:
        """The shares so far, if they were kept."""
        return None
