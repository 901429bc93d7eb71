"""Reading an expression file and its labels. docs/formats.md describes what is understood."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ninn_mpi.arrays import Array, Floats
from ninn_mpi.data.formats import arff, genepattern, geo, h5ad, plain, screening, xlsx
from ninn_mpi.data.formats.cells import to_cells
from ninn_mpi.data.formats.labels import LabelSource, Sheet, attach_labels, read_label_file
from ninn_mpi.data.formats.limits import MAX_ANNOTATION, check_limit
from ninn_mpi.data.formats.lines import read_lines
from ninn_mpi.data.formats.matrix import Matrix
from ninn_mpi.data.formats.names import is_missing
from ninn_mpi.errors import UserError


class ExpressionTable(NamedTuple):
    values: Floats  # [samples, genes] float64 in C order; NaN where missing, never infinite
    samples: list[str]
    genes: list[str]  # unique
    labels: Array | None  # [samples] class names
    annotations: dict[str, Array]  # each [samples] text, "" where missing; never the labels
    notes: list[str]  # what the reader decided


def read_expression(
    path: str | Path,
    labels: str | Path | None = None,
    *,
    label_column: str | None = None,
    samples_in: str | None = None,
) -> ExpressionTable:
    """Read a table of expression values, with its labels if they are asked for.

    `labels` is a sample sheet, a CLS file, or the name of a column, row or annotation of the
    data file. `label_column` picks among the columns of a sheet. `samples_in` is "rows" or
    "columns", for a table whose labels and format do not tell.
    """
    path = Path(path)
    if samples_in not in (None, "rows", "columns"):
        raise UserError(f"samples_in for {path} must be 'rows' or 'columns', not {samples_in!r}.")
    try:
        _check_is_file(path)
        source = _label_source(path, labels, label_column)
        matrix = _read_matrix(path, source, samples_in)
    except OSError as error:
        raise UserError(
            f"Cannot read {error.filename or path}: {error.strerror}. Check its path and rights."
        ) from error
    screening.screen(path, matrix, source)
    classes = None if source is None else attach_labels(path, matrix, source, label_column)
    if classes:
        screening.remove_annotation_copies(matrix)
        screening.remove_label_copies(matrix, classes)
    screening.name_genes(matrix)
    if not matrix.has_sample_names:
        matrix.notes.append("The samples have no names, so they are numbered in the file's order.")
    for cells in [classes or [], *matrix.annotations.values()]:
        padded = len(cells) * max(map(len, cells), default=0)  # as NumPy stores text
        check_limit(path, padded, MAX_ANNOTATION, "characters in an annotation")
    return ExpressionTable(
        np.ascontiguousarray(matrix.values),
        matrix.samples,
        matrix.genes,
        None if classes is None else np.array(classes),
        {
            name: np.array(["" if is_missing(cell) else cell for cell in cells])
            for name, cells in matrix.annotations.items()
        },
        matrix.notes,
    )


def _check_is_file(path: Path) -> None:
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise UserError(f"{path} {problem}. Check the path.")
    if path.suffix.lower() in (".xls", ".ods", ".rds", ".rda", ".rdata", ".mat", ".pkl", ".zip"):
        raise UserError(f"{path} is in a format that is not read. Save it as CSV or as .xlsx.")


def _label_source(path: Path, labels: str | Path | None, label_column: str | None) -> LabelSource:
    if labels is None:
        return label_column
    source: LabelSource = str(labels)
    if isinstance(labels, Path) or Path(labels).is_file():
        _check_is_file(Path(labels))
        source = read_label_file(Path(labels), path)
    if label_column is not None and not isinstance(source, Sheet):
        raise UserError(
            f"label_column (--label-column) picks a column of a sample sheet, but {str(labels)!r} "
            "is not a file with several columns. Check that path, or leave label_column out."
        )
    return source


def _read_matrix(path: Path, labels: LabelSource, samples_in: str | None) -> Matrix:
    if path.suffix.lower() == ".h5ad":
        return _lying(path, "rows", samples_in, h5ad.read_h5ad(path))
    if xlsx.is_workbook(path):
        cells, notes = xlsx.read_workbook(path)
        notes.insert(0, "Read as an Excel workbook.")
    else:
        lines = read_lines(path)
        if arff.is_arff(lines):
            return _lying(path, "rows", samples_in, arff.read_arff(path, lines))
        cells = to_cells(path, lines)
        notes = [plain.describe_text(cells)]
    for is_format, read in (
        (genepattern.is_gct, genepattern.read_gct),
        (genepattern.is_res, genepattern.read_res),
        (geo.is_geo, geo.read_geo),
    ):
        if is_format(cells):
            return _lying(path, "columns", samples_in, read(cells))
    matrix = plain.read_plain(cells, labels, samples_in)
    matrix.notes[:0] = notes
    return matrix


def _lying(path: Path, by_format: str, asked: str | None, matrix: Matrix) -> Matrix:
    if asked not in (None, by_format):
        raise UserError(
            f"The format of {path} has its samples in {by_format}. "
            "Leave samples_in (--samples-in) out."
        )
    return matrix
