"""Curves, as pictures."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping

from matplotlib.figure import Figure

from edgeclean.files import replacing


def plot(path: Path, curves: Mapping[str, Any], across: str, up: str, log_x: bool = False) -> None:
    """Each curve is (xs, ys)."""
    figure = Figure((6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, (xs, ys) in curves.items():
        axes.plot(xs, ys, "o-" if len(xs) < 20 else "-", label=name)
    axes.set(xlabel=across, ylabel=up)
    if log_x:
        axes.set_xscale("symlog", linthresh=1e-4)
        axes.set_xlim(0, 1)
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
