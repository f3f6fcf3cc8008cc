"""ArduPilot's ERR records, put into words. The numbers are `LogErrorSubsystem` and `LogErrorCode` in AP_Logger.h."""

from keelwatch.logs.recording import CRITICAL, ERROR, INFO, NOTICE, WARNING, Message

LEAK_SUBSYSTEM = 27
_FLIGHT_MODE, _EKF_PRIMARY = 10, 24

_SUBSYSTEMS = {
    1: ("Main loop", ERROR), 2: ("Radio", WARNING), 3: ("Compass", ERROR), 4: ("Optical flow", ERROR),
    5: ("Radio failsafe", CRITICAL), 6: ("Battery failsafe", CRITICAL), 7: ("GPS failsafe", CRITICAL),
    8: ("Ground station failsafe", CRITICAL), 9: ("Fence failsafe", CRITICAL), 10: ("Flight mode", WARNING),
    11: ("GPS", WARNING), 12: ("Crash check", CRITICAL), 13: ("Flip", WARNING), 14: ("Autotune", WARNING),
    15: ("Parachute", ERROR), 16: ("EKF check", ERROR), 17: ("EKF failsafe", CRITICAL), 18: ("Barometer", ERROR),
    19: ("CPU", CRITICAL), 20: ("ADS-B failsafe", CRITICAL), 21: ("Terrain", WARNING), 22: ("Navigation", WARNING),
    23: ("Terrain failsafe", CRITICAL), 24: ("EKF primary", NOTICE), 25: ("Thrust loss check", CRITICAL),
    26: ("Sensor failsafe", CRITICAL), 27: ("Leak failsafe", CRITICAL), 28: ("Pilot input failsafe", CRITICAL),
    29: ("Vibration failsafe", CRITICAL), 30: ("Internal error", CRITICAL), 31: ("Dead reckoning failsafe", CRITICAL),
}  # fmt: skip
"""Each one's name and severity. The record has no severity, so failsafes are critical and failed sensors errors."""

_CODES = {
    (1, 1): "the inertial sensors were late",
    (2, 2): "a frame was late",
    (3, 1): "failed to initialise",
    (3, 4): "unhealthy",
    (11, 2): "glitch",
    (12, 1): "crash",
    (12, 2): "loss of control",
    (16, 2): "bad variance",
    (18, 2): "glitch",
    (18, 3): "bad depth",
    (18, 4): "unhealthy",
    (21, 2): "data is missing",
    (22, 2): "failed to set the destination",
    (22, 3): "return to launch was restarted",
    (22, 4): "failed to start a circle",
    (22, 5): "the destination is outside the fence",
    (26, 3): "bad depth",
}


def error_message(time: float, subsystem: int, code: int) -> Message:
    """What one ERR record says. The code 0 clears an error, except where the code is a mode or an EKF lane."""
    name, severity = _SUBSYSTEMS.get(subsystem, (f"Subsystem {subsystem}", ERROR))
    if subsystem == _FLIGHT_MODE:
        return Message(time, f"{name}: the change to mode {code} was refused", severity, name)
    if subsystem == _EKF_PRIMARY:
        return Message(time, f"{name}: changed to lane {code}", severity, name)
    if not code:
        return Message(time, f"{name}: cleared", INFO, name, cleared=True)
    words = _CODES.get((subsystem, code), "triggered" if code == 1 else f"error {code}")
    return Message(time, f"{name}: {words}", severity, name)
