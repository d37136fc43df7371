"""Reading CSV files as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import math
import re
from itertools import islice
from pathlib import Path
from typing import Iterator, Sequence

from edgeclean.errors import InputError
from edgeclean.files import read_text

_TITLE_ROWS = 30


class Row:
    def __init__(self, path: Path, line: int, cells: dict[str, str]) -> None:
        self._path, self.line, self._cells = path, line, cells

    def text(self, column: str) -> str:
        return self._cells.get(column, "")

    def number(self, column: str) -> float:
        try:
            value = float(self.text(column).replace(",", ".").replace("\u2212", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(f"{column} is {self.text(column)!r}. Write a number, with no unit or thousands mark.")
        return value

    def fault(self, message: str) -> InputError:
        return InputError(f"{self._path}, line {self.line}: {message}")


def read_table(path: Path, columns: Sequence[str], most_mb: float) -> Iterator[Row]:
    """The rows under the first line that names all of `columns`, with any of the usual separators."""
    text = read_text(path, most_mb)
    try:
        for separator in ",;\t|":
            rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
            for header in islice(rows, _TITLE_ROWS):
                names = [re.sub(r"\W+", "_", name.lower()).strip("_") for name in header]
                if set(columns) <= set(names):
                    break
            else:
                continue
            for name in columns:
                if names.count(name) > 1:
                    raise InputError(f"{path} has two columns named {name}. Keep one.")
            for cells in rows:
                cells = [cell.strip() for cell in cells]
                row = Row(path, rows.line_num, dict(zip(names, cells)))
                if any(cells[len(names) :]):
                    raise row.fault("there are more values than columns. With decimal commas, separate by semicolons.")
                if any(cells):
                    yield row
            return
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file ({error}). Save it as CSV.") from None
    raise InputError(f"{path} has no header row that names {', '.join(columns)}. Add one above the values.")
