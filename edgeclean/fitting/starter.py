"""A first profile, with signals suggested from the maker's DBC."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

import jinja2

from edgeclean.bus import dbc
from edgeclean.bus.decode import shows_reverse
from edgeclean.bus.units import TO_SI

# For each key: words that a likely name holds, words that count against it, and its quantity.
_CLUES = {
    "speed": (
        ("vehiclespeed", "veh_?spd", "wheelbased", r"\.speed$", "speed", r"(\.|_)vs?(_signal)?$"),
        "set|cruise|limit|target|engine|acc_|wunsch|disp",
        "speed",
    ),
    "steering": (
        ("steeringwheelangle", r"\.steer_?angle", "steer.*(angle|position)", "sas_angle", "lenkradwinkel"),
        "cmd|req|rate|speed|vz_|qbit|soll",
        "angle",
    ),
    "yaw_rate": (("yaw_?rate", "gierrate"), "vz_|qbit|offset", "turn rate"),
    "gear": (("currentgear", r"\.gear$", "gear|gang"), "box|soll|ratio", None),
    "sweep_switch": (("sweep.*switch", "(sweep|kehr|work).*(on|enable|active)"), "req", None),
}
_REQUESTS = {
    "left_brush": "(left|links).*(brush|broom|besen)|(brush|broom|besen).*(left|links)",
    "right_brush": "(right|rechts).*(brush|broom|besen)|(brush|broom|besen).*(right|rechts)",
    "vacuum": "vacuum|suction|sauge",
}


def suggestions(path: Path) -> dict[str, list[str]]:
    """For each input, tool and the counter, the likeliest signals first."""
    signals = {f"{m.name}.{s.name}": s for m in dbc.load(path).messages for s in m.signals}
    found = {}
    for key, (words, against, quantity) in _CLUES.items():
        scores = {}
        for name, signal in signals.items():
            rank = next((n for n, word in enumerate(words) if re.search(word, name, re.I)), None)
            usable = not quantity or dbc.plain(signal.unit) in TO_SI[quantity]
            usable = usable and (key != "gear" or shows_reverse(signal))
            if rank is not None and not re.search(against, signal.name, re.I) and usable:
                scores[name] = (bool(re.search(against, name, re.I)), rank, len(name))
        found[key] = sorted(scores, key=scores.__getitem__)[:3]
    for key, words_ in _REQUESTS.items():
        found[key] = [name for name, signal in signals.items() if re.search(words_, signal.name, re.I)][:3]
    carriers = {found[key][0].split(".")[0] for key in _REQUESTS if found[key]}
    for key, word in (("counter", "count|alive"), ("enable", "enable")):
        found[key] = [n for n, s in signals.items() if n.split(".")[0] in carriers and re.search(word, s.name, re.I)][
            :3
        ]
    return found


def starter_profile(out: Path, maker_dbc: Path | None, boat: bool = False) -> str:
    if boat:
        return Path(__file__).with_name("boat.toml").read_text()
    found = suggestions(maker_dbc) if maker_dbc else {}

    def line(key: str, clue: str | None = None) -> str:
        names = found.get(clue or key)
        if not names:
            return f'# {key} = "Message.Signal"'
        return f'{key} = "{names[0]}"' + (f"    # or {', '.join(names[1:])}" if names[1:] else "")

    path = maker_dbc and json.dumps(os.path.relpath(maker_dbc, out.parent), ensure_ascii=False)
    template = jinja2.Template(Path(__file__).with_name("starter.toml").read_text(), keep_trailing_newline=True)
    return template.render(line=line, dbc=f"dbc = {path}" if path else '# dbc = "truck.dbc"')
