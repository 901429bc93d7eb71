"""Which rule has the least error in each cell, by how much, and whether that could be chance."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ninn_mpi.analysis.bootstrap import LEVEL
from ninn_mpi.analysis.cells import CountedCell, counted_cells
from ninn_mpi.analysis.difference import Difference, knows_patients, mistakes, patient_variance
from ninn_mpi.cube.reader import Cube


class Winner(NamedTuple):
    situation: str
    sample_size: int
    rules: int  # that have a result in the cell
    rule: str
    mean_error: float
    runner_up: str = ""
    lead: float = math.nan  # the runner-up's error less the winner's, on the same trials
    low: float = math.nan
    high: float = math.nan
    is_tied: bool = False
    is_clear: bool = False  # the lead over every other rule is beyond chance


def winners(cube: Cube, errors: pd.DataFrame) -> pd.DataFrame:
    """`errors` is `Digest.errors`. A cross-validation's intervals allow for other patients."""
    cells = {cell.names: cell for cell in counted_cells(cube)}
    groups = groupby(errors.itertuples(), lambda row: (row.situation, row.sample_size))
    rows = [
        _winner(cells[names], sorted(own, key=lambda row: row.mean_error))
        for names, own in groups
        if names in cells
    ]
    return pd.DataFrame(rows, columns=Winner._fields)


def _winner(cell: CountedCell, ranked: Sequence[Any]) -> Winner:
    cube, (best, *others) = cell.cube, ranked
    winner = Winner(*cell.names, len(ranked), best.rule, best.mean_error)
    if not others:
        return winner
    errors = cell.status_and_values("error")[1].astype(float)
    first, *rest = (cube.grid.job.rule_names.index(row.candidate) for row in ranked)

    def lead(row: int) -> Difference:
        values = errors[row] - errors[first]
        if not knows_patients(cube.grid):
            return Difference.of(values)
        theirs, ours = (
            mistakes(cube, cell.situation, cell.size, r, ~np.isnan(values)) for r in (row, first)
        )
        return Difference.of(values).widened(patient_variance(theirs - ours))

    # The winner was picked from the data, so every ordered pair of candidates had its chance.
    candidates = int(cube.grid.rule_applies[cell.situation].sum())
    tail = (1 - LEVEL) / (candidates * (candidates - 1))
    leads = [(found.mean, found.reach(tail)) for found in map(lead, rest)]
    mean, reach = leads[0]
    return winner._replace(
        runner_up=others[0].rule,
        lead=mean,
        low=mean - reach,
        high=mean + reach,
        is_tied=math.isclose(best.mean_error, others[0].mean_error, abs_tol=1e-7),
        is_clear=all(mean > reach for mean, reach in leads),
    )
