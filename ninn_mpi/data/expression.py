"""Expression tables: delimited text with a sample in each row, and a file of labels."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ninn_mpi.arrays import Array, Floats
from ninn_mpi.errors import UserError

MAX_TEXT_BYTES = 2**30
_MISSING_LABELS = {"", "na", "n/a", "#n/a", "nan", "null", "?"}


class ExpressionTable(NamedTuple):
    values: Floats  # [samples, genes]
    samples: list[str]
    genes: list[str]
    labels: Array  # [samples] class names


def read_expression(path: Path, labels: Path) -> ExpressionTable:
    """Read a table and join its labels by sample name."""
    frame = _read_delimited(path, dtype={0: str})
    samples, genes = list(frame.index), list(frame.columns)
    label_of = _read_labels(labels)
    if unlabelled := [sample for sample in samples if sample not in label_of]:
        turned = " Its columns are the samples: transpose it." if set(genes) & set(label_of) else ""
        raise UserError(
            f"{labels} has no label for {len(unlabelled)} of the {len(samples)} rows of {path} "
            f"({_some(unlabelled)}). The first column of both files must name the samples.{turned}"
        )
    return ExpressionTable(
        _numbers(frame, path), samples, genes, np.array([label_of[name] for name in samples])
    )


def _read_labels(path: Path) -> dict[str, str]:
    frame = _read_delimited(path, dtype=str)
    columns = [name for name in frame if frame.shape[1] == 1 or name.lower() == "label"]
    if len(columns) != 1:
        raise UserError(f"{path} has the columns {_some(frame)}: name one of them 'label'.")
    labels = frame[columns[0]].fillna("").str.strip()
    labels = labels[~labels.str.lower().isin(_MISSING_LABELS)]
    spellings = Counter(name.lower() for name in set(labels))
    if alike := sorted(name for name in set(labels) if spellings[name.lower()] > 1):
        raise UserError(
            f"{path} has labels that differ only in letter case ({_some(alike)}). "
            "Spell each class one way."
        )
    return dict(labels)


def _read_delimited(path: Path, dtype: Any) -> Any:
    """A DataFrame indexed by the first column, without titles, empty rows or empty columns."""
    import pandas as pd  # workers never read tables, and start faster without it

    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_TEXT_BYTES + 1)
        if len(content) > MAX_TEXT_BYTES:
            raise UserError(f"{path} holds more than 1 GiB of text, which is the limit.")
        text = io.StringIO(content.decode("utf-8-sig"), newline=None)
        separator, header = _find_header(text, path)
        # Named by position, so that pandas never takes a column for an index on its own.
        frame = pd.read_csv(
            text,
            sep=separator,
            header=None,
            dtype=dtype,
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            low_memory=False,
        )
    except (OSError, EOFError, ValueError, csv.Error) as error:
        raise UserError(f"Cannot read {path} as UTF-8 text in columns: {error}") from error
    if len(header) == frame.shape[1] - 1:  # R leaves the row names without a heading
        header = ["", *header]
    if len(header) != frame.shape[1]:
        raise UserError(f"{path} has {len(header)} headings above {frame.shape[1]} columns.")
    frame = frame.dropna(how="all")
    frame = frame.loc[:, frame.notna().any().to_numpy() | np.array([bool(h) for h in header])]
    names = frame.pop(frame.columns[0]).fillna("").astype(str).str.strip()
    if repeated := list(names[names.duplicated()]):
        raise UserError(f"{path} names some samples more than once: {_some(repeated)}.")
    return frame.set_axis(list(names)).set_axis([header[i] for i in frame.columns], axis=1)


def _find_header(text: io.StringIO, path: Path) -> tuple[str, list[str]]:
    """The separator and the first row that is not a title. Leaves `text` just below that row."""
    lines = list(islice(text, 30))

    def filled(line: str, separator: str) -> int:
        return sum(bool(cell.strip()) for cell in next(csv.reader([line], delimiter=separator), []))

    # A comma loses ties: beside another separator it is a decimal mark or part of a name.
    separator = max("\t;|,", key=lambda s: sum(filled(line, s) > 1 for line in lines))
    text.seek(0)
    for line in islice(text, len(lines)):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
        if any(cells[1:]) and not line.startswith("#"):
            return separator, cells
    raise UserError(f"{path} has no header row with columns parted by commas, semicolons or tabs.")


def _numbers(frame: Any, path: Path) -> Floats:
    import pandas as pd

    try:
        values = frame.to_numpy(dtype=float)
    except ValueError:
        values = frame.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        cell = frame.iat[row, column]
        raise UserError(
            f"{path}: sample {frame.index[row]!r} has {'no value' if pd.isna(cell) else repr(cell)}"
            f" for {frame.columns[column]!r}. Every cell must be a number, with a decimal point."
        )
    return np.ascontiguousarray(values)


def _some(names: Iterable[str]) -> str:
    shown = list(islice(names, 6))
    return ", ".join(map(repr, shown[:5])) + (", ..." if len(shown) > 5 else "")
