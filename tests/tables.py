"""A small table that the tests of the reader write in many ways."""

from pathlib import Path

import numpy as np
import pytest

from ninn_mpi.data.expression import read_expression
from ninn_mpi.errors import UserError

CLEAN = "sample,TP53,MAX,GC\na1,1.5,20,-3.25\na2,2.5,NA,4\nb1,0.5,70,5\nb2,8,11,6.5\n"
SHEET = "sample,label\nb2,poor\na1,good\nb1,poor\na2,good\n"
SAMPLES, GENES = ["a1", "a2", "b1", "b2"], ["TP53", "MAX", "GC"]
VALUES = np.array([[1.5, 20, -3.25], [2.5, np.nan, 4], [0.5, 70, 5], [8, 11, 6.5]])
LABELS = ["good", "good", "poor", "poor"]

in_own_folder = pytest.mark.usefixtures("ninn")


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


def read(data=CLEAN, sheet=SHEET, **options):
    return read_expression(write("data.txt", data), sheet and write("sheet.txt", sheet), **options)


def assert_clean(table):
    assert (table.samples, table.genes, table.labels.tolist()) == (SAMPLES, GENES, LABELS)
    np.testing.assert_array_equal(table.values, VALUES, strict=True)
    assert table.values.flags.c_contiguous


def refused(pattern):
    return pytest.raises(UserError, match=pattern)


def with_column(text, *cells):
    return "".join(f"{row},{cell}\n" for row, cell in zip(text.splitlines(), cells, strict=True))


def turned(text):
    rows = (line.split(",") for line in text.splitlines())
    return "".join(",".join(column) + "\n" for column in zip(*rows, strict=True))
