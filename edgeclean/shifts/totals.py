"""Reading shift logs, and what they add up to against a baseline."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterable, NamedTuple

import numpy as np

from edgeclean.core.ledger import TOOL_FIELDS
from edgeclean.errors import InputError
from edgeclean.files import limited

FORMAT, VERSION = "edgeclean shift", 1
_MOST_MB = 50
_SUMS = ("distance_m", "working_m", "working_s", "manual_s", "litter", "met")


class Shift(NamedTuple):
    path: Path
    header: dict[str, Any]
    entries: list[dict[str, Any]]


def read_shift(path: Path) -> Shift | None:
    """A power cut can leave the last line cut short, and it is skipped. None if not even the header was written."""
    lines = limited(path, _MOST_MB).read_bytes().splitlines()
    records = []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip(b"\0 "):
                records.append(json.loads(line))
        except ValueError:
            if number < len(lines) or not line.startswith((b"{", b"\0")):
                raise InputError(
                    f"{path}, line {number}, is damaged. Delete that line, or leave the file out."
                ) from None
    if not records:
        return None
    if not isinstance(records[0], dict) or records[0].get("format") != FORMAT:
        raise InputError(f"{path} is not a shift log. Leave it out.")
    if records[0]["version"] > VERSION:
        raise InputError(
            f"{path} has format version {records[0]['version']}, from a newer edgeclean. Upgrade edgeclean."
        )
    return Shift(path, records[0], records[1:])


@dataclass
class Totals:
    baseline_percent: float = 100.0
    """Without edgeclean, every tool would run at this level whenever the driver had sweeping switched on."""
    shifts: int = 0
    sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    states: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    tools: defaultdict[str, Counter] = field(default_factory=lambda: defaultdict(Counter))

    def add_file(self, path: Path) -> None:
        shift = read_shift(path)
        if shift:
            self.add(shift.header, shift.entries)

    def add(self, header: dict[str, Any], entries: list[dict[str, Any]]) -> None:
        self.shifts += 1
        sums = {key: sum(entry[key] for entry in entries) for key in _SUMS}
        for entry in entries:
            for state, seconds in entry["states"].items():
                self.states[state] += seconds
        shape = (len(entries), len(header["tools"]), len(TOOL_FIELDS))
        rows = np.array([entry["tools"] for entry in entries], float).reshape(shape).sum(axis=0)
        listening, level = header["listen_only"], self.baseline_percent / 100
        for tool, (on_s, full_s, starts, measured_s, measured_j) in zip(header["tools"], rows.tolist()):
            # Time handed back to the driver saves nothing.
            used_j = tool["power_w"] * (full_s + level * sums["manual_s"])
            baseline_j = tool["power_w"] * level * sums["working_s"]
            measured = measured_s > 0.9 * sums["working_s"] > 0
            if measured:  # while only listening, what was measured is the driver's own use
                real_j = measured_j * sums["working_s"] / measured_s
                used_j, baseline_j = (used_j, real_j) if listening else (real_j, baseline_j)
            self.tools[tool["name"]].update(
                on_s=on_s + sums["manual_s"],
                baseline_s=sums["working_s"],
                starts=starts,
                used_j=used_j,
                baseline_j=baseline_j,
                measured_s=sums["working_s"] * measured,
            )
        for key, value in {**sums, "listening_s": sums["working_s"] * listening}.items():
            self.sums[key] += value

    def merge(self, others: Iterable[Totals]) -> Totals:
        for other in others:
            self.shifts += other.shifts
            for mine, theirs in ((self.sums, other.sums), (self.states, other.states)):
                for key, value in theirs.items():
                    mine[key] += value
            for name, tool in other.tools.items():
                self.tools[name].update(tool)
        return self

    def summary(self) -> dict[str, Any]:
        sums = self.sums
        together: Counter = Counter()
        for tool in self.tools.values():
            together.update(tool)
        return {
            "version": VERSION,
            "distance_m": round(sums["distance_m"], 2),
            "swept_m": round(sums["working_m"], 2),
            "duration_s": round(sum(self.states.values()), 2),
            "working_s": round(sums["working_s"], 2),
            "listening_s": round(sums["listening_s"], 2),
            "litter_seen": round(sums["litter"]),
            "litter_met": round(sums["met"]),
            "baseline_percent": self.baseline_percent,
            **_savings(together),
            "states_s": {state: round(seconds, 2) for state, seconds in sorted(self.states.items())},
            "tools": {name: {"starts": round(tool["starts"]), **_savings(tool)} for name, tool in self.tools.items()},
        }


def _savings(tool: Counter) -> dict[str, Any]:
    share = tool["measured_s"] / tool["baseline_s"] if tool["baseline_s"] else 0
    return {
        "energy": "measured" if share > 0.999 else "partly measured" if share else "modelled",
        "used_kwh": round(tool["used_j"] / 3.6e6, 5),
        "baseline_kwh": round(tool["baseline_j"] / 3.6e6, 5),
        "energy_saved": round(1 - tool["used_j"] / tool["baseline_j"], 4) if tool["baseline_j"] else 0.0,
        "running_h": round(tool["on_s"] / 3600, 5),
        "wear_saved": round(1 - tool["on_s"] / tool["baseline_s"], 4) if tool["baseline_s"] else 0.0,
    }
