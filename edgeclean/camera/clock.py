"""From a camera's timestamps to the monotonic clock."""

from __future__ import annotations

import math

_DRIFT = 2e-4
_OLDEST_S = 0.75


class CameraClock:
    """Uses a latched reading if the camera gives one. Otherwise the quickest frame so far shows the offset."""

    def __init__(self) -> None:
        self._offset_s, self._updated_s = math.inf, 0.0
        self._pinned = False

    def pin(self, camera_s: float, now_s: float) -> None:
        self._offset_s, self._updated_s, self._pinned = now_s - camera_s, now_s, True

    def convert(self, camera_s: float, latest_s: float) -> float:
        """`latest_s` is the latest that the exposure can have begun, judged by the frame's arrival."""
        if not camera_s:
            return latest_s
        if not self._pinned:
            self._offset_s += _DRIFT * (latest_s - self._updated_s)
        self._offset_s, self._updated_s = min(self._offset_s, latest_s - camera_s), latest_s
        if camera_s + self._offset_s < latest_s - _OLDEST_S:  # its clock was reset, or does not count seconds
            self._offset_s, self._pinned = latest_s - camera_s, False
        return camera_s + self._offset_s
