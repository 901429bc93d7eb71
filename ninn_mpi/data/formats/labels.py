"""Labels from a second file or from an annotation, and their joining to the samples."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ninn_mpi.data.formats.cells import Cells, filled_width, find_header, to_cells
from ninn_mpi.data.formats.cls import is_cls, read_cls
from ninn_mpi.data.formats.limits import MAX_SIDE, check_limit
from ninn_mpi.data.formats.lines import read_lines
from ninn_mpi.data.formats.matrix import Matrix
from ninn_mpi.data.formats.names import (
    ABOUT_SAMPLES,
    LABEL,
    SAMPLE_ID,
    find_name,
    is_counter,
    is_missing,
    is_number,
    match_samples,
    repeated,
    some,
)
from ninn_mpi.data.formats.xlsx import is_workbook, read_workbook
from ninn_mpi.errors import UserError


@dataclass(frozen=True)
class LabelList:
    """Labels without sample names."""

    path: Path
    labels: list[str]
    is_cls: bool


@dataclass(frozen=True)
class Sheet:
    """A sample sheet. Which column names the samples shows only beside the data."""

    path: Path
    rows: list[list[str]]  # of one length; the first may be a header
    notes: list[str] = field(default_factory=list)

    def matches(self, samples: Sequence[str]) -> int:
        return max(len(joined) for _, joined in self._joins(samples))

    def names(self) -> set[str]:
        return {cell for row in self.rows for cell in row}

    def arranged(self, samples: Sequence[str]) -> tuple[list[list[str]], int]:
        """The rows with a sample in each, and the column that names them."""
        joins = self._joins(samples)
        most = max(len(joined) for _, joined in joins)
        best = {key: joined for key, joined in joins if len(joined) == most}
        keys = [key for key in best if key is not None]
        if not keys:
            return [list(row) for row in zip(*self.rows, strict=True)], 0
        keys = [key for key in keys if self.rows[0][key] in SAMPLE_ID] or keys
        if any(best[key] != best[keys[0]] for key in keys):
            raise UserError(
                f"{self.path} lists the samples in different orders in the columns "
                f"{some(self.rows[0][key] for key in keys)}. Call the one that names each row's "
                "own sample 'sample', and the others something else."
            )
        return self.rows, keys[0]

    def _joins(self, samples: Sequence[str]) -> list[tuple[int | None, dict[int, int]]]:
        """Where each column has the samples. None stands for the first row of a turned sheet."""
        columns = list(zip(*self.rows, strict=True))
        return [
            (index, match_samples(samples, column))
            for index, column in enumerate(columns[:100])
            # Joining on row numbers would be joining by position.
            if column[0] or len(columns) == 2 or not is_counter(column[1:]) or is_counter(samples)
        ] + [(None, match_samples(samples, self.rows[0]))]


# A str names a column, row or annotation of the data file.
LabelSource = LabelList | Sheet | str | None


def read_label_file(path: Path, data: Path) -> LabelList | Sheet:
    if is_workbook(path):
        cells, notes = read_workbook(path, skip_largest=path.samefile(data))
    else:
        lines = read_lines(path)
        if is_cls(path, lines):
            return LabelList(path, read_cls(path, lines), is_cls=True)
        cells, notes = to_cells(path, lines), []
    rows = _sheet_rows(cells.below(find_header(cells) - 1))
    if len(rows[0]) > 1:
        return Sheet(path, rows, notes)
    labels = [row[0] for row in rows]
    return LabelList(path, labels if labels[0] in labels[1:] else labels[1:], is_cls=False)


def _sheet_rows(cells: Cells) -> list[list[str]]:
    widest = max(row.count(cells.separator) for row in cells.texts()) + 1
    check_limit(cells.path, len(cells) * widest, 5 * MAX_SIDE, "cells in a file of labels")
    rows = [cells.row(index) for index in range(len(cells))]
    width = max(map(filled_width, rows))
    if len(rows[0]) == width - 1 and all(len(row) == width for row in rows[1:]):
        rows[0].insert(0, "")  # R leaves the row names without a heading
    for index, row in enumerate(rows):
        if filled_width(row) > len(rows[0]):
            raise UserError(
                f"{cells.where(index)} has {filled_width(row)} cells under {len(rows[0])} headings."
                " Add the missing heading, or put quotation marks round a cell with a separator."
            )
    rows = [(row + [""] * width)[:width] for row in rows]
    used = [index for index in range(width) if any(row[index] for row in rows)]
    return [[row[index] for index in used] for row in rows]


def attach_labels(
    path: Path, matrix: Matrix, source: LabelList | Sheet | str, label_column: str | None
) -> list[str]:
    """Each remaining sample's label. Samples without one are left out of the matrix."""
    if isinstance(source, Sheet):
        name = _join_sheet(path, matrix, source, label_column)
    elif isinstance(source, LabelList):
        name = _join_by_position(path, matrix, source)
    else:
        name = _find_annotation(path, matrix, source)
    unlabelled = [i for i, label in enumerate(matrix.annotations[name]) if is_missing(label)]
    origin = path if isinstance(source, str) else source.path
    if len(unlabelled) == len(matrix.samples):
        raise UserError(f"{origin} gives no sample a label in {name!r}. Choose other labels.")
    matrix.leave_out_samples(unlabelled, "no label")
    labels = [unicodedata.normalize("NFC", label) for label in matrix.annotations.pop(name)]
    _check_spelling(origin, labels)
    return labels


def _find_annotation(path: Path, matrix: Matrix, name: str) -> str:
    names = list(matrix.annotations)
    if (index := find_name(name, names)) is None:
        raise no_such_labels(path, name, names)
    matrix.notes.append(f"Labels are those of {names[index]!r} in the data file.")
    return names[index]


def no_such_labels(path: Path, name: str, available: Sequence[str]) -> UserError:
    offer = f", or one of {some(available, 30)}" if available else ""
    return UserError(
        f"The labels {name!r} are neither a file nor a column, row or annotation of {path}. "
        f"Give the path of a sample sheet or CLS file{offer}."
    )


def _join_by_position(path: Path, matrix: Matrix, source: LabelList) -> str:
    if matrix.has_sample_names and not source.is_cls:
        raise UserError(
            f"{source.path} has one column, so its labels cannot be matched to the samples of "
            f"{path} by name. Give it a column of sample names and a column of labels."
        )
    if len(source.labels) != len(matrix.samples):
        raise UserError(
            f"{source.path} has {len(source.labels)} labels, but {path} has "
            f"{len(matrix.samples)} samples. Give one label for each sample, in their order."
        )
    matrix.notes.append(f"{source.path.name} has no sample names: its labels go by position.")
    return matrix.annotate("label", source.labels)


def _join_sheet(path: Path, matrix: Matrix, sheet: Sheet, label_column: str | None) -> str:
    if not matrix.has_sample_names:
        raise UserError(
            f"{path} does not name its samples, so {sheet.path} cannot be joined to it. "
            "Add their names to it, or give the labels as a column of it or as a CLS file."
        )
    (header, *rows), key = sheet.arranged(matrix.samples)
    if match_samples(matrix.samples, [header[key]]) and header[key] not in ABOUT_SAMPLES:
        rows.insert(0, header)
        header = [""] * len(header)
    header = [name or f"column {number}" for number, name in enumerate(header, 1)]
    # A row with nothing but its first cell is a remark, unless it names a sample.
    known = set(matrix.samples)
    rows = [row for row in rows if row != header and (any(row[1:]) or row[key] in known)]
    rows = [list(row) for row in dict.fromkeys(map(tuple, rows)) if row[key]]
    matches = _match(path, matrix, sheet.path, [row[key] for row in rows])
    label = _choose_column(sheet.path, header, key, label_column)
    matrix.notes += [
        *sheet.notes,
        f"Labels are those of {header[label]!r} in {sheet.path.name}, joined by sample name.",
    ]
    names = {}
    for column in (column for column in range(len(header)) if column != key):
        cells = [rows[matches[i]][column] if i in matches else "" for i in range(len(known))]
        if matrix.annotations.get(header[column]) == cells:
            del matrix.annotations[header[column]]
        # The sheet's column gets the plain name, since that is the one which the user sees.
        own = matrix.annotations.pop(header[column], None)
        names[column] = matrix.annotate(header[column], cells)
        if own is not None:
            matrix.annotate(header[column], own)
    absent = [index for index in range(len(matrix.samples)) if index not in matches]
    matrix.leave_out_samples(absent, f"not in {sheet.path.name}")
    return names[label]


def _match(path: Path, matrix: Matrix, sheet: Path, listed: list[str]) -> dict[int, int]:
    samples = matrix.samples
    matches = match_samples(samples, listed)
    if twice := set(repeated(listed)) & {listed[position] for position in matches.values()}:
        raise UserError(
            f"{sheet} has differing rows for {some(sorted(twice))}. Keep one row for each sample."
        )
    used = set(matches.values())
    absent = [name for index, name in enumerate(samples) if index not in matches]
    unused = [name for index, name in enumerate(listed) if index not in used]
    if absent and (unused or not matches):
        raise UserError(
            f"The sample names of {path} and {sheet} do not match. {len(absent)} of the "
            f"{len(samples)} samples are not in the sheet ({some(sorted(absent))}), which instead "
            f"has {some(sorted(unused)) or 'none'}. Spell them alike in both files, or remove the "
            "sheet's extra rows; labels are never joined by position."
        )
    if unused:
        matrix.notes.append(f"{sheet.name} lists {len(unused)} not in the data: {some(unused)}.")
    if respelt := [(samples[i], listed[j]) for i, j in matches.items() if samples[i] != listed[j]]:
        matrix.notes.append(
            f"Matched {len(respelt)} sample names despite their spelling, "
            f"such as {respelt[0][0]!r} to {respelt[0][1]!r}."
        )
    return matches


def _choose_column(path: Path, header: list[str], key: int, label_column: str | None) -> int:
    others = [index for index in range(len(header)) if index != key]
    names = [header[index] for index in others]
    if label_column is None:
        found = [index for index in others if len(others) == 1 or header[index] in LABEL]
        problem = "has several columns that could hold the labels"
    else:
        position = find_name(label_column, names)
        found = [] if position is None else [i for i in others if header[i] == names[position]]
        problem = f"has {len(found) or 'no'} columns named {label_column!r}"
    if len(found) != 1:
        raise UserError(
            f"{path} {problem}. Choose one with label_column (--label-column): {some(names, 30)}."
        )
    return found[0]


def _check_spelling(path: Path, labels: list[str]) -> None:
    spellings = defaultdict(list)
    for label in dict.fromkeys(labels):
        # Signs stay, since ER+ and ER- are two classes.
        loose = re.sub(r"[\s_]|[.,;]$", "", unicodedata.normalize("NFKC", label).casefold())
        spellings[float(label.replace(",", ".")) if is_number(label) else loose].append(label)
    if alike := [label for group in spellings.values() if len(group) > 1 for label in group]:
        raise UserError(
            f"{path} has labels that differ only in letter case or spelling ({some(alike)}). "
            "Spell each class one way."
        )
