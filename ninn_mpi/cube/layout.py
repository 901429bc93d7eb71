"""The datasets of a cube. docs/cube.md describes them for users."""

import math
from typing import Any, NamedTuple

import numpy as np

from ninn_mpi.rules.status import Status
from ninn_mpi.study.grid import Grid
from ninn_mpi.study.unit import RECORD, Records

FORMAT_VERSION = 1
MESSAGE_BYTES = 240
RUN_BYTES = 2048
SPARE_RUNS = 32

AXES = ("situation", "sample_size", "rule", "noise", "repetition", "run")
DESCRIPTIONS = ("model", "features", "correlation", "bayes_error")
# What comes before a record's field in the names of the datasets for rules and for noise levels.
PREFIXES = ("", "noise_")
FIELDS: tuple[str, ...] = RECORD.names or ()

_CELL = ("situation", "sample_size")
_EMPTY = np.array((Status.PENDING, math.nan, 0, math.nan), RECORD)


class Spec(NamedTuple):
    axes: tuple[str, ...]
    dtype: np.dtype[Any]


# The datasets that a run writes in place.
WRITABLE = {
    **{
        prefix + field: Spec((*_CELL, axis, "repetition"), RECORD[field])
        for prefix, axis in zip(PREFIXES, ("rule", "noise"), strict=True)
        for field in FIELDS
    },
    "done": Spec((*_CELL, "repetition"), np.dtype("u1")),
    "repetitions_used": Spec(_CELL, np.dtype("<i4")),
    "failure_message": Spec((*_CELL, "rule"), np.dtype(f"S{MESSAGE_BYTES}")),
    "runs": Spec(("run",), np.dtype(f"S{RUN_BYTES}")),
}
OWN_NAMES = {*AXES, *DESCRIPTIONS, *WRITABLE}


def shapes(grid: Grid, runs: int) -> dict[str, tuple[int, ...]]:
    lengths = {axis: len(values) for axis, values in grid.axes.items()} | {"run": runs}
    return {name: tuple(lengths[axis] for axis in spec.axes) for name, spec in WRITABLE.items()}


def cube_bytes(grid: Grid, runs: int = SPARE_RUNS) -> int:
    sizes = (
        math.prod(shape) * WRITABLE[name].dtype.itemsize
        for name, shape in shapes(grid, runs).items()
    )
    return sum(sizes) + 4 * len(grid.repetitions)


def empty_records(rules: int, levels: int, repetitions: int) -> Records:
    # As bytes, since numpy fills a structured array field by field, several times slower.
    one = _EMPTY.tobytes()
    return Records(
        *(
            np.frombuffer(bytearray(one) * (rows * repetitions), RECORD).reshape(rows, repetitions)
            for rows in (rules, levels)
        )
    )
