"""The pieces of a page, and the files behind them."""

import base64
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from ninn_mpi.analysis.figures import encode
from ninn_mpi.analysis.spreadsheet import to_csv


class Picture(NamedTuple):
    caption: str
    file: str  # without its suffix
    png: str  # in base 64
    width: int  # in CSS pixels


class Table(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    file: str = ""
    note: str = ""


class Files:
    """Collects a report in memory, so that a failure leaves an earlier one whole."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}
        self._taken: set[str] = set()

    def _unique(self, kind: str, name: str) -> str:
        """Distinct even on a file system that ignores case."""
        path = plain = f"{kind}/{re.sub(r'[^A-Za-z0-9_.-]', '_', name)[:150].lstrip('.')}"
        copies = 1
        while path.lower() in self._taken:
            path = f"{plain}-{(copies := copies + 1)}"
        self._taken.add(path.lower())
        return path

    def picture(self, name: str, figure: Figure, caption: str) -> Picture:
        path, png = self._unique("figures", name), encode(figure, "png")
        self.contents |= {f"{path}.png": png, f"{path}.pdf": encode(figure, "pdf")}
        width = round(90 * figure.get_figwidth())
        return Picture(caption, path, base64.b64encode(png).decode(), width)

    def csv(self, name: str, frame: pd.DataFrame) -> str:
        path = f"{self._unique('tables', name)}.csv"
        self.contents[path] = to_csv(frame).encode()
        return path

    def table(self, name: str, frame: pd.DataFrame, caption: str, note: str = "") -> Table:
        header = [str(column).replace("_", " ") for column in frame.columns]
        rows = [list(map(shown, row)) for row in frame.itertuples(index=False)]
        return Table(caption, header, rows, self.csv(name, frame), note)


def shown(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4f}" if abs(value) < 1 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def interval(mean: float, low: float, high: float) -> str:
    if math.isnan(mean):
        return ""
    digits = 6 if 0 < max(abs(low), abs(high)) < 1e-3 else 4
    ends = f"{low:+.{digits}f} to {high:+.{digits}f}" if math.isfinite(low) else "too few trials"
    return f"{mean:+.{digits}f} ({ends})"


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
