"""Adds decisions up into what a shift log stores."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any, Sequence

from edgeclean.core.control import Decision
from edgeclean.core.faults import Cause, Mode
from edgeclean.profile import Tool

TOOL_FIELDS = ("on_s", "full_s", "starts", "measured_s", "measured_j")
"""`full_s` is the time at 100% that would use the same energy if power followed the request."""
_NOT_WORKING = (Cause.REVERSE, Cause.TOO_FAST, Cause.NO_SPEED)
_LONGEST_TICK_S = 1.0


class Ledger:
    """Savings are counted only while the switch is on and a driver would have had the tools down."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self._last: Decision | None = None
        self._on_since_s = [math.inf] * len(tools)
        self._clear()

    def _clear(self) -> None:
        self._states: defaultdict[str, float] = defaultdict(float)
        self._totals = dict.fromkeys(("distance_m", "working_m", "working_s", "manual_s", "litter", "met"), 0.0)
        self._rows = [[0.0] * len(TOOL_FIELDS) for _ in self._tools]

    def add(self, decision: Decision, powers_w: Sequence[float | None]) -> None:
        last, self._last = self._last or decision, decision
        now_s, totals = decision.motion.time_s, self._totals
        step_s = min(now_s - last.motion.time_s, _LONGEST_TICK_S)
        step_m = decision.motion.distance_m - last.motion.distance_m
        self._states[f"{last.mode.name}:{last.cause.name}".lower()] += step_s
        totals["distance_m"] += step_m
        working = last.mode is not Mode.OFF and last.cause not in _NOT_WORKING
        if working:
            totals["working_m"] += step_m
            totals["working_s"] += step_s
            totals["manual_s"] += step_s * (not last.in_control)
        for number, (tool, row, power_w) in enumerate(zip(self._tools, self._rows, powers_w)):
            row[0] += step_s * (last.percents[number] > 0)
            row[1] += step_s * last.percents[number] / 100
            if decision.percents[number] <= tool.idle_percent:
                self._on_since_s[number] = math.inf
            elif self._on_since_s[number] > now_s:
                self._on_since_s[number] = now_s
                row[2] += 1
            if working and power_w is not None:
                row[3] += step_s
                row[4] += step_s * power_w
            if decision.litter_here[number] and not last.litter_here[number]:
                totals["litter"] += 1
                totals["met"] += now_s - self._on_since_s[number] >= tool.start_s

    def peek(self) -> dict[str, Any]:
        """Everything since the last `take`."""
        return {
            **{key: round(value, 2) for key, value in self._totals.items()},
            "states": {state: round(seconds, 2) for state, seconds in self._states.copy().items()},
            "tools": [[round(value, 2) for value in row] for row in self._rows],
        }

    def take(self) -> dict[str, Any]:
        entry = self.peek()
        self._clear()
        return entry
