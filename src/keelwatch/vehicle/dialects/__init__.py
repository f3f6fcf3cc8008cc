"""Each format's names for the quantities. A format has one module here."""

from keelwatch.logs.recording import Recording
from keelwatch.vehicle.dialects import autopilots, moos, netcdf, nmea, ros, seaexplorer, slocum, stations
from keelwatch.vehicle.dialects.base import Dialect

TABLE = Dialect(recognises=lambda log: True)
"""Any other log. Only a vehicle file can say what its channels measure."""

DIALECTS = (
    *autopilots.DIALECTS,
    ros.ROS,
    slocum.SLOCUM,
    seaexplorer.SEAEXPLORER,
    netcdf.SEAGLIDER,
    netcdf.CF,
    nmea.NMEA,
    moos.MOOS,
    stations.QGROUNDCONTROL,
    stations.COCKPIT,
    TABLE,
)


def dialect_of(log: Recording) -> Dialect:
    """The first dialect that recognises the log."""
    return next(dialect for dialect in DIALECTS if dialect.recognises(log))
