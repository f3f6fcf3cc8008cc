"""The channels of NMEA 0183 sentences, from any of the usual talkers."""

from keelwatch.vehicle.dialects.base import Dialect
from keelwatch.vehicle.roles import Role

_TALKERS = ("HE", "HC", "HN", "IN", "GP", "GN", "II", "YD", "YX", "ER", "AG", "TI", "VW", "VD", "SD", "EC")
"""Compasses, receivers, instrument systems and gateways, engine room, autopilot, then logs and plotters."""


def _from_any(*channels: str) -> list[str]:
    return [talker + channel for channel in channels for talker in _TALKERS]


NMEA = Dialect(
    recognises=lambda log: log.platform == "NMEA",
    sources={
        "heading": _from_any("HDT.heading", "THS.heading", "HDG.heading", "HDM.heading"),
        "roll": ["PASHR.roll", "PRDID.roll", *_from_any("XDR[ROLL].angle", "XDR[HEEL].angle")],
        "pitch": ["PASHR.pitch", "PRDID.pitch", *_from_any("XDR[PITCH].angle", "XDR[PTCH].angle", "XDR[TRIM].angle")],
        "yaw_rate": _from_any("ROT.rate"),
        "surge": _from_any("VHW.speed", "VBW.water_forward"),
        "speed": _from_any("RMC.speed", "VTG.speed"),
        "course": _from_any("RMC.course", "VTG.course"),
        "rudder_demand": _from_any("ROR.starboard"),
        "rudder": _from_any("RSA.starboard", "XDR[RUDDER].angle"),
        **{f"shaft_rpm_{n}": _from_any(f"RPM[S{n}].speed", f"RPM[E{n}].speed") for n in (1, 2)},
    },
    roles={
        Role.IGNORED: """
            ??GGA.* ??GNS.* ??GSA.* ??VLW.* ??XTE.* ??DPT.offset ??HSC.* ??VHW.*heading
        """,
        Role.POSITION: """
            *.latitude *.longitude *.course ??DB?.* ??DPT.depth ??MT?.* ??MDA.* ??MW?* ??VW?.*
            ??XDR[*AIR*].* ??XDR[BARO*].* ??XDR[*OUTSIDE*].* ??XDR[*ATMOS*].*
        """,
        Role.SETTING: "??XDR*.level ??XDR*.volume",
        # Few boats log their orders. What the engine and the rudder did then explains how the boat moved.
        Role.COMMAND: "??ROR.* ??PRC* ??TRC* ??RPM*.speed ??RSA.* ??XDR[RUDDER].angle",
    },
    step=1.0,  # most instruments talk once a second
    hold=5.0,
)
