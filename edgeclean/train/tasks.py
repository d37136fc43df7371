"""Which task a recipe trains."""

from __future__ import annotations

from pathlib import Path

from edgeclean.train.loop import Task
from edgeclean.train.recipe import Recipe
from edgeclean.train.segmenting import Segmenting
from edgeclean.train.water.detecting import Detecting


def task_for(data: Path, recipe: Recipe) -> Task:
    return Detecting(data, recipe) if recipe.detects else Segmenting(data, recipe)
