"""The words by which a channel's name says what it measures."""

CURRENT = frozenset({"current", "curr", "amp", "amps", "amperes"})
VIBRATION = frozenset({"vibration", "vib", "vibe"})
ACCELERATION = frozenset({"acc", "accel", "acceleration", "accelerometer", "xacc", "yacc", "zacc"})
SHAKING = ACCELERATION | {"acoustic", "audio", "sound", "hydrophone", "microphone", "mic"}
"""Raw signals, whose size is their motion and not their value."""
