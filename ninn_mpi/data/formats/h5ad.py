"""AnnData's h5ad, read with h5py: sizes are checked first, and only X, obs and var are loaded."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ninn_mpi.arrays import Array, Floats
from ninn_mpi.data.formats import limits
from ninn_mpi.data.formats.matrix import Matrix, number_text
from ninn_mpi.data.formats.names import some
from ninn_mpi.errors import UserError


def read_h5ad(path: Path) -> Matrix:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            return _read(path, file)
    except (OSError, KeyError, ValueError, TypeError, IndexError, AttributeError) as error:
        raise UserError(
            f"{path} is not a whole AnnData file with X, obs and var ({error}). "
            "Write it again with anndata's write_h5ad."
        ) from error


def _read(path: Path, file: Any) -> Matrix:
    values = _values(path, file["X"])
    samples, annotations = _frame(path, file, "obs", len(values))
    genes, _ = _frame(path, file, "var", values.shape[1])
    notes = ["Read the matrix X of an AnnData file, which has samples in rows."]
    unused = [f"layers/{name}" for name in file.get("layers", ())]
    if unused := unused + [name for name in file if name in ("raw", "raw.X")]:
        notes.append(f"Its other matrices are not used: {some(unused)}.")
    if np.isinf(values).any():
        sample, gene = np.argwhere(np.isinf(values))[0]
        raise UserError(
            f"{path}: gene {genes[gene]!r} is infinite in sample {samples[sample]!r}. "
            "Write NaN, or add a constant before taking logarithms."
        )
    return Matrix(values, samples, genes, notes, annotations)


def _values(path: Path, node: Any) -> Floats:
    from scipy import sparse

    is_dense = hasattr(node, "dtype")
    shape = node.shape if is_dense else node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
    rows, columns = map(int, shape)
    limits.check_shape(path, rows, columns)
    if is_dense:
        return np.asarray(_load(path, node), dtype=float)
    kind = _text(node.attrs.get("encoding-type", node.attrs.get("h5sparse_format")))
    build = {"csr": sparse.csr_array, "csc": sparse.csc_array}[kind[:3]]
    data, indices, pointers = (_load(path, node[part]) for part in ("data", "indices", "indptr"))
    stored = build((data.astype(float), indices, pointers), shape=(rows, columns))
    stored.check_format()  # an index out of range would write outside the dense array
    return np.asarray(stored.toarray(order="C"))


def _frame(path: Path, file: Any, key: str, count: int) -> tuple[list[str], dict[str, list[str]]]:
    """The names along one axis and, for the samples, their annotations."""
    node = file[key]
    if hasattr(node, "dtype"):  # before anndata 0.7: one table, with its categories elsewhere
        table = _load(path, node)
        index, *others = table.dtype.names or ()
        columns = {
            name: _decode(path, table[name], file.get(f"uns/{name}_categories"))
            for name in [index, *(others if key == "obs" else ())]
        }
    else:
        index = _text(node.attrs["_index"])
        others = [_text(name) for name in node.attrs["column-order"]] if key == "obs" else []
        limits.check_limit(path, count * len(others), limits.MAX_SIDE * 10, "annotation cells")
        columns = {name: _column(path, node, name) for name in [index, *others]}
    if any(len(cells) != count for cells in columns.values()):
        raise ValueError(f"{key} and X differ in length")
    return columns.pop(index), columns


def _column(path: Path, frame: Any, name: str) -> list[str]:
    node = frame[name]
    if hasattr(node, "dtype"):
        return _decode(path, _load_column(path, node), frame.get(f"__categories/{name}"))
    if "codes" in node:
        return _decode(path, _load_column(path, node["codes"]), node["categories"])
    cells = _decode(path, _load_column(path, node["values"]), None)
    mask = _load_column(path, node["mask"])
    return ["" if is_masked else cell for cell, is_masked in zip(cells, mask, strict=True)]


def _decode(path: Path, cells: Array, categories: Any) -> list[str]:
    if categories is None:
        return [_text(cell) for cell in cells]
    names = _column(path, categories.parent, categories.name)
    return [names[code] if code >= 0 else "" for code in cells]


def _load_column(path: Path, dataset: Any) -> Array:
    limits.check_shape(path, math.prod(dataset.shape), 1)
    return _load(path, dataset)


def _load(path: Path, dataset: Any) -> Array:
    size = math.prod(dataset.shape) * dataset.dtype.itemsize
    limits.check_limit(path, size, 8 * limits.MAX_CELLS, "bytes in an array")
    return np.asarray(dataset[()])


def _text(cell: Any) -> str:
    if isinstance(cell, bytes):
        return cell.decode()
    return number_text(float(str(cell))) if isinstance(cell, np.floating) else str(cell)
