"""CSV in which no name from a user's file is a formula."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?\Z)(\s*[-=+@]|[\t\r])")


def to_csv(frame: pd.DataFrame) -> str:
    safe = frame.map(_as_text).rename(columns=_as_text)
    # Only the characters of the line's end get a cell quoted.
    return str(safe.to_csv(index=False, float_format="%.6g", lineterminator="\r\n"))


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
