"""One HTML page and one CSV file, for a shift, a month or a fleet."""

from __future__ import annotations

import csv
import io
import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Iterator, Sequence

import jinja2
import numpy as np

from edgeclean.core.faults import Cause
from edgeclean.errors import InputError
from edgeclean.files import write_whole
from edgeclean.shifts.totals import Shift, Totals, read_shift
from edgeclean.web.server import STYLE

_BARS, _MAP_CELLS = 60, 90
_SHIFT_COLUMNS = ("distance_m", "swept_m", "working_s", "listening_s", "litter_seen", "litter_met", "baseline_percent")
_TOOL_COLUMNS = ("running_h", "starts", "used_kwh", "baseline_kwh", "energy_saved", "energy", "wear_saved")


def write_report(
    sources: Sequence[Path], out: Path, baseline_percent: float, month: str | None = None
) -> dict[str, Any]:
    """Writes `out` with the suffixes .html and .csv, and returns the totals."""
    rows, trucks = [], defaultdict(list)
    places: defaultdict[tuple[float, float], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for shift in _shifts(sources):
        if month and not (shift.header["started"] or "").startswith(month):
            continue
        totals = Totals(baseline_percent)
        try:
            totals.add(shift.header, shift.entries)
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(
                f"{shift.path} has a line that is no shift entry ({error!r}). Leave the file out."
            ) from None
        trucks[shift.header["truck"]].append(totals)
        for entry in shift.entries:
            if "position" in entry:
                place = places[round(entry["position"][0], 4), round(entry["position"][1], 4)]
                place[0] += entry["litter"]
                place[1] += entry["working_m"]
        started = (shift.header["started"] or "")[:16].replace("T", " ")
        label = shift.path.stem if shift.header["id"] else shift.path.resolve().parent.name
        rows.append(
            {"truck": shift.header["truck"], "shift": label, "started": started, **totals.summary(), **_route(shift)}
        )
    if not rows:
        raise InputError(f"No shift log{f' from {month}' if month else ''} is in {', '.join(map(str, sources))}. "
                         "Give the daemon's log folder, or the output folder of a replay.")  # fmt: skip
    by_truck = {name: Totals(baseline_percent).merge(parts) for name, parts in trucks.items()}
    whole = Totals(baseline_percent).merge(by_truck.values()).summary()
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True, trim_blocks=True)
    pages.filters.update(percent=lambda share: f"{share:.0%}", span=_span, amount=_amount)
    page = pages.get_template("report.html").render(
        style=STYLE.read_text(),
        whole=whole,
        shifts=rows,
        dates=sorted(row["started"][:10] for row in rows if row["started"]),
        trucks={name: {"shifts": totals.shifts, **totals.summary()} for name, totals in by_truck.items()},
        states=[(*_state(key), seconds) for key, seconds in Counter(whole["states_s"]).most_common() if seconds],
        map=_map(places),
    )
    write_whole(out.with_suffix(".html"), page)
    write_whole(out.with_suffix(".csv"), _csv(rows).encode("utf-8-sig"))
    return {"shifts": len(rows), **whole}


def _shifts(sources: Sequence[Path]) -> Iterator[Shift]:
    """Each shift once. Of two copies, the longer is the later."""
    longest: dict[Any, Path] = {}
    for source in sources:
        if not source.exists():
            raise InputError(f"{source} does not exist. Give a folder of shift logs.")
        for path in sorted(source.rglob("shift*.jsonl")) if source.is_dir() else [source]:
            with path.open("rb") as file:
                header = file.readline(100_000).strip()
            key = path.resolve() if b'"id": null' in header else header
            longest[key] = max(longest.get(key, path), path, key=lambda copy: copy.stat().st_size)
    return filter(None, map(read_shift, longest.values()))


def _route(shift: Shift) -> dict[str, Any]:
    """Litter for each kilometre, in equal stretches of the distance swept."""
    steps = np.array([(0, 0)] + [(entry["working_m"], entry["litter"]) for entry in shift.entries], float)
    metres, litter = steps.cumsum(axis=0).T
    if not metres[-1]:
        return {"bars": []}
    edges = np.linspace(0, metres[-1], min(_BARS, len(shift.entries)) + 1)
    return {"bars": (np.diff(np.interp(edges, metres, litter)) / edges[1] * 1000).round(1).tolist()}


def _map(places: dict[tuple[float, float], list[float]]) -> dict[str, Any] | None:
    if not places:
        return None
    latitude, longitude = np.array(list(places)).T
    north_km = (latitude.max() - latitude) * 111.2
    east_km = (longitude - longitude.min()) * 111.2 * math.cos(math.radians(latitude.mean()))
    cell_km = max(north_km.max(), east_km.max(), 2.0) / _MAP_CELLS
    cells, members = np.unique(np.column_stack([east_km, north_km]) // cell_km, axis=0, return_inverse=True)
    litter, metres = (np.bincount(members.ravel(), column) for column in np.array(list(places.values())).T)
    per_km = 1000 * litter / np.maximum(metres, 20)
    most = max(float(np.percentile(per_km, 95)), 1.0)
    return {
        "size": (cells.max(axis=0) + 5).astype(int).tolist(),
        "dots": [(int(x) + 2, int(y) + 2, round(min(value / most, 1), 2)) for (x, y), value in zip(cells, per_km)],
        "most": round(most),
        "width_km": (cells[:, 0].max() + 5) * cell_km,
        "corner": (latitude.max(), longitude.min()),
    }


def _state(key: str) -> tuple[str, str]:
    mode, _, cause = key.partition(":")
    known = Cause.__members__.get(cause.upper())
    return mode.replace("_", " ").capitalize(), known.told if known else cause


def _span(seconds: float) -> str:
    return (
        f"{seconds / 3600:,.1f} h"
        if seconds >= 3600
        else f"{seconds / 60:.0f} min"
        if seconds >= 180
        else f"{seconds:.0f} s"
    )


def _amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 1 else f"{value:.3f}"


def _csv(rows: list[dict[str, Any]]) -> str:
    def as_text(name: str) -> str:
        """A spreadsheet would run a cell that starts like a formula."""
        return f"'{name}" if name.lstrip().startswith(tuple("=+-@")) else name

    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(("truck", "shift", "started", *_SHIFT_COLUMNS, "tool", *_TOOL_COLUMNS))
    for row in rows:
        shift = [*(as_text(row[key]) for key in ("truck", "shift", "started")), *(row[key] for key in _SHIFT_COLUMNS)]
        table.writerows(
            [*shift, as_text(name), *(tool[key] for key in _TOOL_COLUMNS)] for name, tool in row["tools"].items()
        )
    return text.getvalue()
