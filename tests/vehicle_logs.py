"""Writers of small vehicle logs, independent of the readers."""

import struct

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

EPOCH = 1_700_000_000
_PACKING = {"B": "B", "b": "b", "H": "H", "h": "h", "c": "h", "I": "I", "i": "i", "L": "i", "Q": "Q", "f": "f"}
_PACKING |= {"g": "e", "d": "d", "n": "4s", "N": "16s", "Z": "64s", "a": "64s"}


class DataFlash:
    """Builds a .BIN file. `records` holds each record's bytes."""

    def __init__(self, firmware="ArduSub V4.5.0"):
        self.records, self._types = [], {}
        self.declare("FMT", "BBnNZ", "Type,Length,Name,Format,Columns")
        self.declare("FMTU", "QBNN", "TimeUS,FmtType,UnitIds,MultIds")
        self.declare("UNIT", "QbZ", "TimeUS,Id,Label")
        self.declare("MULT", "Qbd", "TimeUS,Id,Mult")
        self.declare("PARM", "QNf", "TimeUS,Name,Value")
        self.declare("MSG", "QZ", "TimeUS,Message")
        self.declare("EV", "QB", "TimeUS,Id")
        self.declare("ERR", "QBB", "TimeUS,Subsys,ECode")
        self.add("MSG", 0, firmware.encode())

    def declare(self, name, codes, columns, units=None, multipliers=""):
        kind, layout = 128 + len(self._types), struct.Struct("<" + "".join(_PACKING[code] for code in codes))
        self._types[name] = kind, layout
        self.raw("FMT", kind, layout.size + 3, name.encode(), codes.encode(), columns.encode())
        if units:
            self.add("FMTU", 0, kind, units.encode(), multipliers.encode())

    def raw(self, name, *values):
        kind, layout = self._types[name]
        self.records.append(bytes([0xA3, 0x95, kind]) + layout.pack(*values))

    def add(self, name, time, *values):
        self.raw(name, round((100 + time) * 1e6), *values)

    def save(self, path):
        path.write_bytes(b"".join(self.records))
        return path


def packet(message, system=1, component=1, *, version=2, signed=False):
    """A MAVLink message's bytes, by pymavlink."""
    link = mavlink.MAVLink(None, system, component)
    if signed:
        link.signing.secret_key, link.signing.sign_outgoing = bytes(32), True
    return bytes(message.pack(link, force_mavlink1=version == 1))


def heartbeat(armed=True, kind=12, autopilot=3):
    return mavlink.MAVLink_heartbeat_message(kind, autopilot, 128 * armed, 0, 4, 3)


def attitude(time, roll=0.0, yaw_rate=0.0):
    return mavlink.MAVLink_attitude_message(round(time * 1e3), roll, 0, 0, 0, 0, yaw_rate)


def save_tlog(path, packets):
    """Write (seconds, bytes) pairs."""
    path.write_bytes(b"".join(struct.pack(">Q", round((EPOCH + time) * 1e6)) + raw for time, raw in packets))
    return path


def simulated_rov(seed, weak_from=None):
    """120 s at 10 Hz of two thrusters' pulse widths, the rate of turn and the current. One thruster may lose half."""
    random = np.random.default_rng(seed)
    time = np.arange(1200) / 10
    pulses = np.repeat(random.integers(1200, 1800, (30, 2)), 40, axis=0)
    pulses[:120] = 1500
    thrust = (pulses - 1500) / 400
    thrust[time >= (weak_from or np.inf), 0] *= 0.5
    turn = np.convolve(thrust[:, 0] - thrust[:, 1], 0.2 * 0.8 ** np.arange(40))[:1200] + random.normal(0, 0.01, 1200)
    return time, pulses, turn, 1 + 10 * (thrust**2).sum(axis=1) + random.normal(0, 0.05, 1200)
