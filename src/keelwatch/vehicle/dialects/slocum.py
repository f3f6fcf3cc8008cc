"""A Slocum glider's sensors: `m_` is measured and `c_` commanded. NetCDF files made from its logs keep the names."""

from keelwatch.logs.recording import Recording
from keelwatch.vehicle.dialects.base import Dialect
from keelwatch.vehicle.roles import Role


def _is_slocum(log: Recording) -> bool:
    return log.platform == "Slocum" or (log.platform == "NetCDF" and {"m_pitch", "m_roll"} <= log.channels.keys())


SLOCUM = Dialect(
    recognises=_is_slocum,
    sources={
        "leak": ["leak"],
        "roll": ["m_roll [rad]"],
        "pitch": ["m_pitch [rad]"],
        "heading": ["m_heading [rad]"],
        "depth": ["m_depth [m]"],
        "heave": ["m_depth_rate [m/s]"],
        "desired_heading": ["c_heading [rad]"],
        "desired_pitch": ["c_pitch [rad]"],
        # Shallow gliders pump water, and deep ones oil.
        "ballast_demand": ["c_ballast_pumped [ml]", "c_de_oil_vol [ml]"],
        "ballast": ["m_ballast_pumped [ml]", "m_de_oil_vol [ml]"],
        "pitch_mass_demand": ["c_battpos"],
        "pitch_mass": ["m_battpos"],
        "rudder_demand": ["c_fin [rad]"],
        "rudder": ["m_fin [rad]"],
        "voltage": ["m_battery [V]"],
        "current": ["m_coulomb_current [A]"],
        "charge_used": ["m_coulomb_amphr_total [Ah]"],
        "hull_temperature": ["m_veh_temp [degC]", "m_vehicle_temp [degC]"],
    },
    roles={
        Role.COMMAND: "c_de_oil_vol c_thruster_on",
        Role.RESPONSE: "m_de_oil_vol m_thruster_current",
        # A probe's voltage sags with damp before it trips, and a leak spoils the vacuum.
        Role.WANDERER: "m_leakdetect_voltage* m_digifin_leakdetect_reading m_vacuum",
        Role.FLAG: "m_leak m_leak_forward m_leak_science m_weight_drop m_bpump_fault_bit",
    },
    others=Role.IGNORED,
    step=4.0,  # the flight computer's cycle
    hold=300.0,  # slow sensors are read about once a minute, and thinned further for the satellite link
)
