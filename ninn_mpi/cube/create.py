"""The HDF5 structure of a new cube: everything that never changes during a run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import h5py
import msgspec
import numpy as np

from ninn_mpi.cube.layout import DESCRIPTIONS, FORMAT_VERSION, PREFIXES, WRITABLE, shapes
from ninn_mpi.data.models import Model, paper_model
from ninn_mpi.rules.status import Status
from ninn_mpi.study.compatibility import Recipe
from ninn_mpi.study.grid import Grid

_PAGE = 4096


def new_file(path: Path) -> h5py.File:
    # Large datasets start on a page of their own, which no other dataset's writer touches.
    return h5py.File(path, "x", locking=False, alignment_threshold=256, alignment_interval=_PAGE)


def allocate(file: h5py.File, name: str, shape: tuple[int, ...], dtype: Any) -> h5py.Dataset:
    """A contiguous dataset with its place fixed. Its values are left for the caller to write."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    return file.create_dataset(name, shape, dtype, dcpl=properties, fill_time="never")


def lay_out(file: h5py.File, recipe: Recipe, runs: int, attributes: Mapping[str, str]) -> None:
    grid = recipe.grid
    file.attrs.update(
        attributes,
        format_version=FORMAT_VERSION,
        numerics_version=recipe.numerics_version,
        job=msgspec.json.encode(grid.job).decode(),
        shard=grid.shard,
        data_checksums=json.dumps(recipe.checksums),
    )
    for axis, values in {**grid.axes, "run": range(runs)}.items():
        dtype = h5py.string_dtype() if axis in ("situation", "rule") else "<i4"
        file.create_dataset(axis, data=np.array(values, dtype)).make_scale(axis)
    for name, column in zip(DESCRIPTIONS, _descriptions(grid), strict=True):
        _attach(file.create_dataset(name, data=column), ("situation",))
    for name, shape in shapes(grid, runs).items():
        _attach(allocate(file, name, shape, WRITABLE[name].dtype), WRITABLE[name].axes)
    for prefix in PREFIXES:
        file[f"{prefix}status"].attrs.update(
            flag_values=np.array(list(Status), "u1"),
            flag_meanings=" ".join(status.name.lower() for status in Status),
        )


def _attach(dataset: h5py.Dataset, axes: tuple[str, ...]) -> None:
    for dimension, axis in zip(dataset.dims, axes, strict=True):
        dimension.attach_scale(dataset.file[axis])
        dimension.label = axis


def _descriptions(grid: Grid) -> list[Any]:
    _, models, features, correlations = zip(*grid.situations, strict=True)
    bayes_errors = [np.nan] * len(models)
    if synthetic := grid.job.synthetic:
        from ninn_mpi.data.bayes import bayes_error  # SciPy is slow to import

        bayes_errors = [
            bayes_error(paper_model(cast(Model, model), d, rho, synthetic.sigma))
            for model, d, rho in zip(models, features, correlations, strict=True)
        ]
    return [
        np.array(models, h5py.string_dtype()),
        np.array(features, "<i4"),
        np.array(correlations, float),
        np.array(bayes_errors),
    ]
