"""The variables of a Seaglider's dive file, and of the OceanGliders format and its forerunners."""

from keelwatch.vehicle.dialects.base import Dialect
from keelwatch.vehicle.roles import Role

_SAMPLING, _SLOWEST_SAMPLING = 5.0, 300.0
"""Seconds. A glider samples about every 5 s near the surface, and more slowly the deeper it is."""

SEAGLIDER = Dialect(
    recognises=lambda log: log.platform == "Seaglider",
    sources={
        "roll": ["eng_rollAng [deg]"],
        "pitch": ["eng_pitchAng [deg]"],
        "heading": ["eng_head [deg]"],
        "depth": ["depth [m]", "eng_depth [cm]"],
    },
    # The `gc_` variables have a row for each move of a motor. The positions explain the flight until the next.
    roles={
        Role.COMMAND: "eng_vbdCC eng_pitchCtl eng_rollCtl gc_pitch_ctl gc_roll_ctl",
        Role.FLAG: "gc_*_errors gc_*_retries",
    },
    others=Role.IGNORED,
    step=_SAMPLING,
    hold=_SLOWEST_SAMPLING,
)

# Names match without regard to case, and each variable states its own unit.
CF = Dialect(
    recognises=lambda log: log.platform == "NetCDF",
    sources={
        "roll": ["GLIDER_ROLL", "ROLL", "platform_roll"],
        "pitch": ["GLIDER_PITCH", "PITCH", "platform_pitch"],
        "heading": ["GLIDER_HEADING", "HEADING", "platform_heading"],
        "depth": ["GLIDER_DEPTH", "DEPTH"],
        "ballast_demand": ["BALLAST_CMD", "BALLAST_COMMANDED"],
        "ballast": ["BALLAST_POS", "BALLAST_POSITION"],
        "pitch_mass_demand": ["LINEAR_CMD", "PITCH_MOTOR_COMMANDED"],
        "pitch_mass": ["LINEAR_POS", "PITCH_MOTOR_POSITION"],
        "roll_mass_demand": ["ANGULAR_CMD", "ROLL_MOTOR_COMMANDED"],
        "roll_mass": ["ANGULAR_POS", "ROLL_MOTOR_POSITION"],
        "alarm": ["SECURITY_LEVEL"],
        "mode": ["NAV_STATE", "PHASE"],
        "voltage": ["BATTERY_VOLTAGE", "VOLTAGE"],
        "hull_pressure": ["INTERNAL_PRESSURE"],
        "hull_temperature": ["INTERNAL_TEMPERATURE"],
    },
    roles={
        # What the glider was sent to measure says nothing of its health.
        Role.POSITION: """
            lat lon latitude* longitude* waypoint_* distance_over_ground altitude altimeter* declination water_*
            PRES PRES_* TEMP TEMP_* CNDC* PSAL* DOXY* MOLAR_DOXY* CHLA* CDOM* BBP* DPAR* DOWN* TURB* SIGMA* THETA
            pressure temperature conductivity salinity density potential_* oxygen* chlorophyll* backscatter* u v
        """,
        Role.SETTING: "profile* dive_num* segment* phase* dead_reckoning nav_resource desired_heading",
        Role.IGNORED: "*_qc *_flag *_flags *_uncertainty",
    },
    step=_SAMPLING,
    hold=_SLOWEST_SAMPLING,
)
