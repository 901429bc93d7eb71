"""Weka's ARFF. SciPy's reader of it has no string attributes, which is where sample names go."""

import re
from collections.abc import Sequence
from pathlib import Path

from ninn_mpi.data.formats.cells import to_cells
from ninn_mpi.data.formats.grid import Grid
from ninn_mpi.data.formats.matrix import Matrix, numbered
from ninn_mpi.data.formats.names import ANY_ID, SAMPLE_ID, repeated
from ninn_mpi.data.formats.notation import Notation
from ninn_mpi.errors import UserError

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'\\])*'|"[^"]*"|[^\s{]+)\s*(\S.*)""", re.I)


def is_arff(lines: Sequence[str]) -> bool:
    stripped = map(str.strip, lines)
    return next((s for s in stripped if s and s[0] != "%"), "").lower().startswith("@relation")


def read_arff(path: Path, lines: Sequence[str]) -> Matrix:
    lines = ["" if line.lstrip().startswith("%") else line.strip() for line in lines]
    start = next((i + 1 for i, line in enumerate(lines) if line[:5].lower() == "@data"), 0)
    attributes = [match.groups() for match in map(_ATTRIBUTE.match, lines[:start]) if match]
    if not attributes:
        raise UserError(f"{path} needs @attribute lines and then @data. Check that it is whole.")
    if any(line.startswith("{") for line in lines[start:]):
        raise UserError(f"{path} is sparse ARFF. Convert it with Weka's SparseToNonSparse filter.")
    quote = "'" if any("'" in line for line in lines[start:]) else '"'
    header = [_unquote(name) for name, _ in attributes]
    grid = Grid(header, to_cells(path, lines, start=start, quote=quote), Notation())
    is_gene = [kind.lower().startswith(("numeric", "real", "integer")) for _, kind in attributes]
    genes = [index for index, flag in enumerate(is_gene) if flag]
    matrix = Matrix(
        grid.block(range(len(grid.body)), genes, transpose=False),
        numbered("sample", len(grid.body)),
        [header[index] for index in genes],
        ["Read as ARFF, which has samples in rows."],
        has_sample_names=False,
    )
    for index in (index for index, flag in enumerate(is_gene) if not flag):
        name, cells = header[index], [_unquote(cell) for cell in grid.column(index)]
        is_id = name in SAMPLE_ID or name in ANY_ID
        if is_id and not matrix.has_sample_names and not repeated(cells):
            matrix.samples, matrix.has_sample_names = cells, True
        else:
            matrix.annotate(name, cells)
    return matrix


def _unquote(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if is_quoted else text
