"""The page on which marks are clicked."""

from __future__ import annotations

import base64
import json
from pathlib import Path
from typing import Callable

import numpy as np

from edgeclean.errors import EdgecleanError
from edgeclean.fitting.marks import Fit, Marks, fit_marks, preview, save
from edgeclean.vision.lens import Lens
from edgeclean.web.server import Reply, Route, file_route, jpeg_reply, json_reply


class MarkingPage:
    def __init__(
        self, take: Callable[[], np.ndarray], lens: Lens | None, out: Path, saved: Callable[[Fit], None]
    ) -> None:
        self._take, self._lens, self._out, self._saved = take, lens, out, saved
        self._picture = take()

    def routes(self) -> dict[str, Route]:
        return {
            "GET /": file_route(Path(__file__).with_name("page.html")),
            "GET /page.js": file_route(Path(__file__).with_name("page.js")),
            "GET /frame.jpg": lambda _: jpeg_reply(self._picture, 95),
            "POST /retake": self._retake,
            "POST /fit": lambda body: self._fit(body, keep=False),
            "POST /save": lambda body: self._fit(body, keep=True),
        }

    def _retake(self, _: bytes) -> Reply:
        try:
            self._picture = self._take()
        except EdgecleanError as error:
            return json_reply({"error": str(error)})
        return json_reply({})

    def _fit(self, body: bytes, keep: bool) -> Reply:
        try:
            values = np.asarray_chkfinite(json.loads(body), float).reshape(-1, 4)
        except (ValueError, TypeError):
            return json_reply({"error": "Each point needs four numbers: u, v, x and y."}, 400)
        marks = Marks("Not yet", [f"point {n + 1}" for n in range(len(values))], values[:, :2], values[:, 2:])
        try:
            fit = fit_marks(marks, self._picture.shape, self._lens)
            view = jpeg_reply(preview(fit.calibration, self._picture, marks.ground_m)).content
            if keep:
                save(fit, marks, self._picture, self._out)
                self._saved(fit)
        except (EdgecleanError, OSError) as error:
            return json_reply({"error": str(error)})
        verdict = f"Saved to {self._out}. {fit.verdict}" if keep else fit.verdict
        return json_reply({"verdict": verdict, "errors_cm": fit.errors_cm, "preview": base64.b64encode(view).decode()})
