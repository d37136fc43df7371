"""Units as DBC files spell them."""

from __future__ import annotations

import math
from typing import Mapping

from edgeclean.bus.dbc import Found, plain
from edgeclean.errors import InputError

# A degree sign saved as cp1252 reads as the replacement character.
_DEGREES = ("deg", "degree", "degrees", "°", "\ufffd", "grad", "degreofarc")
_ANGLE = {"rad": 1.0, "radian": 1.0, "radians": 1.0, **dict.fromkeys(_DEGREES, math.pi / 180)}
TO_SI: dict[str, dict[str, float]] = {
    "speed": {
        **dict.fromkeys(("km/h", "kph", "kmh", "kmph", "km/hr", "kilometerperhour"), 1 / 3.6),
        **dict.fromkeys(("m/s", "mps", "meterpersecon"), 1.0),
        **dict.fromkeys(("mph", "mi/h"), 0.44704),
        **dict.fromkeys(("kn", "kt", "knot", "knots"), 1852 / 3600),
        "cm/s": 0.01,
        "mm/s": 0.001,
    },
    "angle": _ANGLE,
    "turn rate": {
        **{name + per: factor for name, factor in _ANGLE.items() for per in ("/s", "/sec", "persecon")},
        "dps": math.pi / 180,
    },
    "power": {"w": 1.0, "kw": 1000.0},
    "length": {"m": 1.0, "cm": 0.01, "mm": 0.001},
}


def to_si(found: Found, quantity: str, overrides: Mapping[str, str]) -> float:
    unit = {name.lower(): unit for name, unit in overrides.items()}.get(found.name.lower(), found.signal.unit)
    if plain(unit) not in TO_SI[quantity]:
        raise InputError(
            f"{found.name} has the unit {unit or ''!r}, which is not a known {quantity}. Give its real unit in the "
            f'profile, under [can.units], as in "{found.name}" = "{next(iter(TO_SI[quantity]))}".'
        )
    return TO_SI[quantity][plain(unit)]
