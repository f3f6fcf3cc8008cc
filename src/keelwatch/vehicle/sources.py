"""Where a log holds a quantity: the channel, its unit and its sign."""

import re
from dataclasses import dataclass
from functools import cache

from keelwatch.logs.recording import Channel
from keelwatch.vehicle.units import conversion


@dataclass(frozen=True)
class ChannelSource:
    """A channel that measures some quantity."""

    channel: str
    unit: str = ""
    """Empty where the channel's own unit, or else the quantity's, applies."""
    sign: int = 1

    def convert(self, channel: Channel, unit: str) -> Channel:
        """The samples in `unit` and on our axes. Those in a unit that does not convert keep their size."""
        factor, offset = conversion(self.unit or channel.unit or unit, unit) or (1.0, 0.0)
        values = channel.values if self.sign * factor == 1 else channel.values * (self.sign * factor)
        return Channel(channel.time, values + offset if offset else values, unit)


@cache
def parse_source(text: str) -> ChannelSource:
    """Read the form that vehicle files and dialects share.

    >>> parse_source("-yaw_rate [deg/s]")
    ChannelSource(channel='yaw_rate', unit='deg/s', sign=-1)
    """
    sign, channel, unit = re.findall(r"(?s)\A(-?)\s*(.*?)(?:\s+\[([^][]*)\])?\Z", text.strip())[0]
    return ChannelSource(channel, unit.strip(), -1 if sign else 1)
