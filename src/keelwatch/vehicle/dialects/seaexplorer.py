"""The columns of a SeaExplorer glider's navigation and payload files."""

from keelwatch.vehicle.dialects.base import Dialect
from keelwatch.vehicle.roles import Role

SEAEXPLORER = Dialect(
    recognises=lambda log: log.platform == "SeaExplorer",
    sources={
        "alarm": ["SecurityLevel"],
        "mode": ["NavState", "NAV_RESOURCE"],
        "roll": ["Roll [deg]"],
        "pitch": ["Pitch [deg]"],
        "heading": ["Heading [deg]"],
        "depth": ["Depth [m]", "NAV_DEPTH [m]"],
        "desired_heading": ["DesiredH [deg]"],
        "ballast_demand": ["BallastCmd [ml]"],
        "ballast": ["BallastPos [ml]"],
        "pitch_mass_demand": ["LinCmd"],
        "pitch_mass": ["LinPos"],
        "roll_mass_demand": ["AngCmd [deg]"],
        "roll_mass": ["AngPos [deg]"],
        "voltage": ["Voltage [V]"],
        "hull_pressure": ["Pa [Pa]"],
        "hull_temperature": ["Temperature [degC]"],
    },
    roles={
        Role.POSITION: "Lat Lon NAV_L*ITUDE Altitude Declination",
        Role.SETTING: "DeadReckoning YO_NUMBER",
        Role.WANDERER: "Humidity",
    },
    step=10.0,  # its shortest interval between rows
    hold=120.0,  # several of its longest, which are 30 s
)
