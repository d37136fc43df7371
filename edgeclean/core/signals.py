"""The latest value of each input, and whether it can still be trusted."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from statistics import median
from typing import NamedTuple

_PERIODS_MISSED = 3.5
_SHORTEST_TIMEOUT_S, _LONGEST_TIMEOUT_S = 0.35, 8.0


class Reading(NamedTuple):
    """A measurement in SI units. An error or not-available value never becomes one."""

    name: str
    time_s: float
    value: float


class Source:
    """Times out after a few of its own periods, so that a slow source does not flap and a fast one fails fast."""

    def __init__(self) -> None:
        self.value: float | None = None
        self.time_s = -math.inf
        self.period_s = 1.0
        self._gaps: deque[float] = deque(maxlen=7)

    def hear(self, time_s: float, value: float, on_time: bool = True) -> None:
        if on_time and 0 < time_s - self.time_s < _LONGEST_TIMEOUT_S:
            self._gaps.append(time_s - self.time_s)
            if len(self._gaps) >= 3:  # a burst at start-up must not set the pace
                self.period_s = median(self._gaps)
        self.value, self.time_s = value, time_s

    @property
    def timeout_s(self) -> float:
        return min(max(_PERIODS_MISSED * self.period_s, _SHORTEST_TIMEOUT_S), _LONGEST_TIMEOUT_S)


class Signals:
    def __init__(self, required: frozenset[str]) -> None:
        self.sources: defaultdict[str, Source] = defaultdict(Source)
        self._required = required

    def fresh(self, name: str, now_s: float) -> float | None:
        source = self.sources[name]
        return source.value if now_s - source.time_s <= source.timeout_s else None

    def lost(self, now_s: float, *names: str) -> bool:
        """One of these alternatives was promised or has been heard, and none is fresh."""
        expected = any(name in self._required or self.sources[name].value is not None for name in names)
        return expected and all(self.fresh(name, now_s) is None for name in names)
