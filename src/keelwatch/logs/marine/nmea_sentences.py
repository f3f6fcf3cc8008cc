"""What each NMEA 0183 sentence holds. Fields are counted from 1, after the address."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Value:
    """One number in a sentence."""

    place: int
    unit: str = ""
    side: int = 0
    """The field whose S, W or L makes it negative."""
    status: int = 0
    """The field whose V says that it is not valid."""


@dataclass(frozen=True)
class Sentence:
    """One type of sentence."""

    values: dict[str, Value] = field(default_factory=dict)
    instance: tuple[int, ...] = ()
    """The fields that say which of several engines, thrusters or winds it is about."""
    clock: int = 0
    """The field with the time of day."""
    date: tuple[int, ...] = ()
    """The field with ddmmyy, or those with the day, the month and the year."""


DEGREES_AND_MINUTES = "ddmm"
"""The unit of a position as it is written. It is read into degrees."""
NAMED_SPEED = "K, M or N"
"""The unit of a speed whose next field names its unit. It is read into knots."""


def _position(place: int, status: int = 0) -> dict[str, Value]:
    return {
        "latitude": Value(place, DEGREES_AND_MINUTES, place + 1, status),
        "longitude": Value(place + 2, DEGREES_AND_MINUTES, place + 3, status),
    }


_DEPTH = Sentence({"depth": Value(3, "m")})
_HEADING = Sentence({"heading": Value(1, "deg", status=2)})
_RUDDERS = Sentence({"starboard": Value(1, "deg", status=2), "port": Value(3, "deg", status=4)})
_THRUSTER = Sentence({"speed": Value(2), "pitch": Value(4), "azimuth": Value(6, "deg")}, instance=(1,))
_FIX = {"satellites": Value(7), "hdop": Value(8), "altitude": Value(9, "m")}

SENTENCES = {
    "GGA": Sentence(_position(2) | {"quality": Value(6)} | _FIX, clock=1),
    "GNS": Sentence(_position(2) | _FIX, clock=1),
    "GLL": Sentence(_position(1, status=6), clock=5),
    "RMC": Sentence(
        _position(3, status=2) | {"speed": Value(7, "kn", status=2), "course": Value(8, "deg", status=2)},
        clock=1,
        date=(9,),
    ),
    "ZDA": Sentence(clock=1, date=(2, 3, 4)),
    "VTG": Sentence({"course": Value(1, "deg"), "speed": Value(5, "kn")}),
    "GSA": Sentence({"fix": Value(2), "pdop": Value(15), "hdop": Value(16), "vdop": Value(17)}),
    "HDG": _HEADING,
    "HDM": _HEADING,
    "HDT": _HEADING,
    "THS": _HEADING,
    "HSC": Sentence({"heading": Value(1, "deg")}),
    "ROT": Sentence({"rate": Value(1, "deg/min", status=2)}),
    "XTE": Sentence({"error": Value(3, "nmi", side=4, status=1)}),
    "VHW": Sentence({"heading": Value(1, "deg"), "magnetic_heading": Value(3, "deg"), "speed": Value(5, "kn")}),
    "VBW": Sentence(
        {
            "water_forward": Value(1, "kn", status=3),
            "water_right": Value(2, "kn", status=3),
            "ground_forward": Value(4, "kn", status=6),
            "ground_right": Value(5, "kn", status=6),
        }
    ),
    "VLW": Sentence({"total": Value(1, "nmi"), "trip": Value(3, "nmi")}),
    "DBK": _DEPTH,
    "DBS": _DEPTH,
    "DBT": _DEPTH,
    "DPT": Sentence({"depth": Value(1, "m"), "offset": Value(2, "m")}),
    "MTW": Sentence({"temperature": Value(1, "degC")}),
    "MTA": Sentence({"temperature": Value(1, "degC")}),
    "MDA": Sentence(
        {
            "pressure": Value(3, "bar"),
            "air_temperature": Value(5, "degC"),
            "water_temperature": Value(7, "degC"),
            "humidity": Value(9, "%"),
            "wind_direction": Value(13, "deg"),
            "wind_speed": Value(17, "kn"),
        }
    ),
    "MWD": Sentence({"wind_direction": Value(1, "deg"), "wind_speed": Value(5, "kn")}),
    "MWV": Sentence(
        {"wind_angle": Value(1, "deg", status=5), "wind_speed": Value(3, NAMED_SPEED, status=5)}, instance=(2,)
    ),
    "VWR": Sentence({"wind_angle": Value(1, "deg", side=2), "wind_speed": Value(3, "kn")}),
    "VWT": Sentence({"wind_angle": Value(1, "deg", side=2), "wind_speed": Value(3, "kn")}),
    "RPM": Sentence({"speed": Value(3, "rpm", status=5), "pitch": Value(4, "%", status=5)}, instance=(1, 2)),
    "PRC": Sentence({"lever": Value(1, "%", status=2), "speed": Value(3, status=4), "pitch": Value(5, status=6)}, (8,)),
    "RSA": _RUDDERS,
    "ROR": _RUDDERS,
    "TRC": _THRUSTER,
    "TRD": _THRUSTER,
    "PASHR": Sentence(
        {"heading": Value(2, "deg"), "roll": Value(4, "deg"), "pitch": Value(5, "deg"), "heave": Value(6, "m")}
    ),
    "PRDID": Sentence({"pitch": Value(1, "deg"), "roll": Value(2, "deg"), "heading": Value(3, "deg")}),
}
"""By the three letters after the talker's two, or by the whole of a maker's own address."""

TRANSDUCERS = {
    "A": "angle", "C": "temperature", "D": "displacement", "E": "level", "F": "frequency", "G": "generic",
    "H": "humidity", "I": "current", "L": "salinity", "N": "force", "P": "pressure", "R": "flow", "S": "switch",
    "T": "speed", "U": "voltage", "V": "volume",
}  # fmt: skip
"""What each type of transducer in an XDR sentence measures."""
TRANSDUCER_UNITS = {
    "AD": "deg", "CC": "degC", "CF": "degF", "CK": "K", "DM": "m", "EP": "%", "FH": "Hz", "HP": "%", "IA": "A",
    "LS": "ppt", "NN": "N", "PB": "bar", "PP": "Pa", "RL": "l/s", "TR": "rpm", "UV": "V", "VM": "m3", "VP": "%",
}  # fmt: skip
"""By the letters of the type and of the unit."""
