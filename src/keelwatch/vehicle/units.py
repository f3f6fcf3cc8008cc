"""Units as logs spell them, and conversion between those of one dimension."""

import math

_DEGREE = math.pi / 180

# Each unit's size in the first of its row. Spellings of one unit are separated by spaces.
_DIMENSIONS: tuple[dict[str, float], ...] = (
    {"rad radian radians": 1, "deg ° degree degrees": _DEGREE, "cdeg": _DEGREE / 100},
    {"rad/s": 1, "mrad/s": 1e-3, "deg/s °/s dps": _DEGREE, "cdeg/s": _DEGREE / 100, "deg/min": _DEGREE / 60},
    {"m": 1, "cm": 0.01, "mm": 1e-3, "ft": 0.3048},
    {"m/s": 1, "cm/s": 0.01, "mm/s": 1e-3, "kn kt knots": 1852 / 3600, "km/h": 1 / 3.6, "ft/s": 0.3048},
    {"m/s² m/s/s m/s^2 m/s2": 1, "cm/s/s": 0.01, "g": 9.80665, "mg": 9.80665e-3},
    {"A amp amps": 1, "cA": 0.01, "mA": 1e-3},
    {"V volt volts": 1, "cV": 0.01, "mV": 1e-3},
    {"Ah": 1, "mAh": 1e-3},
    {"Pa": 1, "hPa mbar": 100, "kPa": 1e3, "dbar": 1e4, "bar": 1e5, "psi": 6894.757, "inHg": 3386.389},
    {"°C degC C": 1, "cdegC": 0.01, "K": 1, "°F degF F": 5 / 9},
    {"mG mgauss": 1, "gauss": 1e3, "uT µT": 10, "nT": 0.01},
    {"rpm": 1, "Hz": 60},
    {"µs us": 1},
    {"%": 1},
)
_ZEROS = {"k": -273.15, "°f": -160 / 9, "degf": -160 / 9, "f": -160 / 9}
"""Where a temperature scale's zero lies, in °C."""
_SIZES = [
    {spelling.casefold(): size for spellings, size in dimension.items() for spelling in spellings.split()}
    for dimension in _DIMENSIONS
]


def conversion(unit: str, target: str) -> tuple[float, float] | None:
    """The factor and then the offset that turn `unit` into `target`, or None if they measure different things.

    >>> conversion("cA", "A")
    (0.01, 0.0)
    """
    unit, target = unit.casefold(), target.casefold()
    if unit == target:
        return 1.0, 0.0
    for sizes in _SIZES:
        if unit in sizes and target in sizes:
            return sizes[unit] / sizes[target], (_ZEROS.get(unit, 0.0) - _ZEROS.get(target, 0.0)) / sizes[target]
    return None


def units_like(unit: str) -> list[str]:
    """One spelling of each unit that converts to `unit`."""
    rows = (row for row, sizes in zip(_DIMENSIONS, _SIZES, strict=True) if unit.casefold() in sizes)
    return [spellings.split()[0] for spellings in next(rows, {})]
