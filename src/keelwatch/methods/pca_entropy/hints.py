"""What a thruster's symptoms suggest, where no example names the fault."""

from collections.abc import Mapping, Sequence

from keelwatch.methods.pca_entropy.tones import BROADBAND, HARMONIC, NON_SYNCHRONOUS, UNBALANCE, Tone

_SIDEBAND = 0.5
"""A smaller tone within this many orders of a harmonic that has grown is its sideband, and no fault of its own."""
_CLEAR = 0.02
"""Beside a change in current, RPM counts as up or down once it is off by this share."""


def _distinct(tones: Sequence[Tone]) -> list[Tone]:
    """The tones that are faults of their own, in the order given. Noise counts only where there is no tone."""
    harmonics = [tone for tone in tones if tone.kind in (UNBALANCE, HARMONIC)]

    def is_sideband(tone: Tone) -> bool:
        return any(abs(tone.order - h.order) < _SIDEBAND and tone.amplitude < h.amplitude for h in harmonics)

    own = [
        tone for tone in tones if tone.kind != BROADBAND and not (tone.kind == NON_SYNCHRONOUS and is_sideband(tone))
    ]
    return own or list(tones[:1])


def vibration_hints(tones: Sequence[Tone], blade_order: int, *, shaft_lost: bool) -> list[str]:
    """A sentence for each kind of tone that is over its limit."""
    if shaft_lost and any(tone.kind == NON_SYNCHRONOUS for tone in tones):
        return ["The shaft's usual tone has moved away from its order, so check the RPM reading and the throttle."]
    hints: dict[str, str] = {}
    for tone in _distinct(tones):
        hints.setdefault(tone.kind, _tone_hint(tone, blade_order))
    return list(hints.values())


def _tone_hint(tone: Tone, blade_order: int) -> str:
    if tone.kind == UNBALANCE:
        return "Vibration once a revolution is up, which suggests unbalance: blade damage, or something on a blade."
    if tone.kind == BROADBAND:
        return "Broadband vibration is up, which suggests cavitation, rubbing or something loose."
    if tone.kind == HARMONIC and blade_order and round(tone.order) % blade_order == 0:
        return "Vibration at the blade rate is up, which suggests a bent blade, or an obstruction in the duct."
    if tone.kind == HARMONIC:
        return f"Vibration at order {tone.order:.0f} is up, which suggests misalignment, looseness or the motor."
    if tone.order > 0:
        return "A new tone is no multiple of the shaft's speed, which suggests a worn bearing."
    return "There is a new tone. Log RPM to tell a bearing from unbalance."


def load_hints(shifts: Mapping[str, float]) -> list[str]:
    """What mean current and RPM suggest, once either is over its limit. `shifts` are shares, by part."""
    current, rpm = shifts.get("current", 0.0), shifts.get("rpm", 0.0)
    # A change of load or drive moves both. A sensor that is off moves only one.
    if abs(rpm) < min(_CLEAR, 0.1 * abs(current)):
        if current > 0:
            return ["Current is up, which suggests drag or entanglement, or else a faulty current sensor."]
        return ["Current is down, which suggests a lost propeller or a weak drive, or else a faulty current sensor."]
    if abs(current) < _CLEAR:
        return []
    if current > 0 > rpm:
        return ["Current is up and RPM is down, which suggests entanglement, or drag in a seal or bearing."]
    if current < 0 < rpm:
        return ["Current is down and RPM is up, which suggests a lost or broken propeller, or running in air."]
    if current < 0:
        return ["Current and RPM are both down, which suggests a weak motor, drive or connection."]
    return ["Current and RPM are both up, which suggests a higher throttle, or a drive that is set differently."]
