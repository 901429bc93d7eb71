"""Imputation, scaling and gene selection, fitted on some rows of a table and applied to any."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ninn_mpi.arrays import Floats, Integers
from ninn_mpi.rules.base import Sample
from ninn_mpi.rules.selection import Selection, gene_blocks


class Steps(NamedTuple):
    standardize: bool
    selection: Selection
    most_genes: int  # that will be asked for


class Preparation:
    """Nothing that it fits depends on a value or label outside `rows`."""

    def __init__(self, table: Sample, rows: Integers, steps: Steps) -> None:
        self._table, self._rows, self._steps = table, rows, steps
        self._all = np.arange(table.points.shape[1])

    @cached_property
    def ranking(self) -> Integers:
        labels, classes = self._table.labels[self._rows], self._table.classes

        def columns(genes: Integers) -> Sample:
            return Sample(_imputed(self._read(self._rows, genes)), labels, classes)

        return self._steps.selection.rank(columns, self._all, self._steps.most_genes)

    def selected(self) -> Floats:
        """All rows of the table, on the ranked genes."""
        return self._prepare(self.ranking)

    def all_genes(self, rows: Integers) -> Floats:
        prepared = np.empty((len(rows), len(self._all)))
        for genes in gene_blocks(self._all, len(self._table.labels)):
            prepared[:, genes[0] : genes[-1] + 1] = self._prepare(genes)[rows]
        return prepared

    def _prepare(self, genes: Integers) -> Floats:
        # Gene by gene in memory, so that no gene's bits depend on how many others there are.
        values = np.asfortranarray(self._table.points[:, genes])
        fitted = np.asfortranarray(_imputed(np.asfortranarray(values[self._rows])))
        centre = fitted.mean(axis=0)
        values = np.where(np.isnan(values), centre, values)
        if not self._steps.standardize:
            return values
        # A gene that was constant taught nothing, so it is zero in every sample.
        scale = np.where(np.ptp(fitted, axis=0) > 0, fitted.std(axis=0, ddof=1), np.inf)
        return (values - centre) / scale

    def _read(self, rows: Integers, genes: Integers) -> Floats:
        return self._table.points[np.ix_(rows, genes)]


def _imputed(values: Floats) -> Floats:
    """A missing value becomes its gene's mean, or 0 if the gene has no value at all."""
    missing = np.isnan(values)
    if missing.any():
        # From the largest value, so that a gene whose known values are equal stays constant.
        origin = np.nan_to_num(np.fmax.reduce(values, axis=0))
        known = np.maximum(len(values) - missing.sum(axis=0), 1)
        np.copyto(values, origin + np.nansum(values - origin, axis=0) / known, where=missing)
    return values
