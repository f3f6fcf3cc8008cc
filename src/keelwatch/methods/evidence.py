"""How one channel departed, whichever method or check saw it."""

from dataclasses import dataclass

from keelwatch.support.words import contrasted, quantity
from keelwatch.vehicle.names import names_a_leak


@dataclass(frozen=True)
class Evidence:
    """How one channel departed during an event. The values are those of a moment that shows it."""

    channel: str
    kind: str
    """"level", "relation", "spread", "spectrum", "effect", "stuck", "dropout" or "flag", or a method's own."""
    score: float
    onset: float
    """When it first departed, in seconds."""
    time: float
    """The moment that is quoted, in seconds."""
    measured: float | None
    expected: float | None
    unit: str
    text: str = ""
    """The same as a clause, where the method or the check words it itself."""
    label: str = ""
    """What the channel measures, such as "the command to thruster 5", where its name is not the user's own."""

    @property
    def subject(self) -> str:
        """The channel as a sentence names it."""
        return self.label or self.channel

    @property
    def shows_water(self) -> bool:
        """Whether a leak probe left its dry reading. One that is silent, stuck or noisy says nothing of water."""
        return self.kind in ("flag", "level", "range", "relation") and self.score > 1 and names_a_leak(self.channel)

    def __str__(self) -> str:
        if self.text:
            return self.text
        if self.kind in _WITHOUT_VALUES:
            return f"{self.subject} {_WITHOUT_VALUES[self.kind]}"
        if self.kind == "stuck":
            return f"{self.subject} was stuck at {quantity(self.measured, self.unit)}"
        pair = contrasted(self.measured, self.expected, self.unit)
        if self.shows_water:
            reading = "read {}, against {} when dry".format(*pair) if pair else "left its dry reading"
            return f"{self.subject} {reading}, which suggests water in the hull"
        if self.kind == "flag":
            return f"{self.subject} changed from its healthy value of {quantity(self.expected, self.unit)}"
        if self.kind == "effect":
            return f"{self.subject} had too little effect" + (": {} acted like {}".format(*pair) if pair else "")
        if pair and self.kind == "range":
            return "{} read {}, where healthy missions went no further than {}".format(self.subject, *pair)
        if pair:
            return "{} read {} where {} was expected".format(self.subject, *pair)
        if self.expected is None and self.measured is not None:
            return f"{self.subject} read {quantity(self.measured, self.unit)}"
        return f"{self.subject} behaved unlike in healthy missions"


_WITHOUT_VALUES = {
    "dropout": "stopped reporting",
    "pattern": "behaved as in the examples of a known fault",
    "dynamics": "kept moving in a way that its commands and its recent past do not explain",
    "overall": "was unlike in the healthy runs of this procedure, taken as a whole",
    "gain": "moved far less than its commands should have made it",
    "spread": "fluctuated unlike in healthy missions",
    "spectrum": "changed its spectrum",
}
