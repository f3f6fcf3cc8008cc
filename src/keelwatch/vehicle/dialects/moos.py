"""The variables that MOOS-IvP's own applications post. A vehicle's others are inferred, as a table's columns are."""

from keelwatch.vehicle.dialects.base import Dialect
from keelwatch.vehicle.roles import Role

MOOS = Dialect(
    recognises=lambda log: log.platform == "MOOS-IvP",
    sources={
        "roll": ["NAV_ROLL"],
        "pitch": ["NAV_PITCH"],
        "heading": ["NAV_HEADING"],
        "speed": ["NAV_SPEED"],
        "course": ["NAV_HEADING_OVER_GROUND"],
        "depth": ["NAV_DEPTH"],
        "desired_heading": ["DESIRED_HEADING"],
        "desired_depth": ["DESIRED_DEPTH"],
    },
    roles={
        Role.COMMAND: "DESIRED_THRUST* DESIRED_RUDDER DESIRED_ELEVATOR",
        Role.POSITION: "NAV_X NAV_Y NAV_Z NAV_LAT NAV_LON* NAV_ALTITUDE GPS_* DRIFT_*",
        Role.SETTING: "DESIRED_SPEED DEPLOY* RETURN* LOITER* STATION_KEEP* MOOS_MANUAL_OVER* MISSION*",
        # The bookkeeping of the database, the helm and each application.
        Role.IGNORED: """
            NAV_YAW *_ITER_GAP *_ITER_LEN *_STATUS *_PID DB_* IVPHELM_* HELM_* BHV_* PROC_WATCH_* PLOGGER_* LOGGER_*
            WPT_* CYCLE_* LOOP_* CREATE_CPU APPCAST* REALMCAST* PNR_* PID_* USM_* UTS_* PHI_* PSHARE_* VIEW_* NODE_*
            CONTACT* ODOMETRY* TOTAL_PCS_* OPREG_* MVIEWER_*
        """,
    },
    step=0.25,  # the applications' usual AppTick of 4 Hz
)
