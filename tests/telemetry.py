"""MAVLink for the tests of live links: a telemetry log cut into packets, and a made-up ArduSub."""

import math

from pymavlink.dialects.v20 import ardupilotmega as mavlink
from vehicle_logs import attitude, heartbeat, packet


def records(path):
    """Each packet of a telemetry log, after its time in seconds."""
    raw, at, found = path.read_bytes(), 0, []
    while at < len(raw):
        size = raw[at + 9] + (12 if raw[at + 8] == 0xFD else 8)
        found.append((int.from_bytes(raw[at : at + 8]) / 1e6, raw[at + 8 : at + 8 + size]))
        at += 8 + size
    return found


def submarine(start, end, leak_at=None):
    """The packets of an armed ArduSub, from one uptime to another. Like the firmware, it tells of a leak in a text."""
    packets = []
    for tick in range(round(10 * start), round(10 * end)):
        packets.append(packet(attitude(tick / 10, 0.1 * math.sin(tick / 7), 0.1 * math.cos(tick / 9))))
        if tick % 10 == 0:
            packets.append(packet(heartbeat()))
        if leak_at is not None and tick == round(10 * leak_at):
            packets.append(packet(mavlink.MAVLink_statustext_message(2, b"Leak Detected")))
    return packets
