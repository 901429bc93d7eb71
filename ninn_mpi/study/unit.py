"""Runs a work unit, giving its results in pieces so that a kill loses little."""

import time
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ninn_mpi.arrays import Array
from ninn_mpi.study.plan import Unit
from ninn_mpi.study.trial import Result, Study, TaskResults

# A unit that turns out dearer than planned is stored at least this often.
PIECE_SECONDS = 30.0

RECORD = np.dtype([("status", "u1"), ("error", "<f4"), ("steps", "<u2"), ("training_mse", "<f4")])


class Records(NamedTuple):
    """Values of one situation and sample size."""

    rules: Array  # RECORD [rule, repetition]
    levels: Array  # RECORD [noise, repetition]

    def checksum(self) -> int:
        return zlib.crc32(self.rules.tobytes() + self.levels.tobytes())


class Piece(NamedTuple):
    """Consecutive finished trials of a unit."""

    unit: Unit
    records: list[Records]  # one for each task
    failures: dict[tuple[int, int], str]  # by situation and rule


def run_unit(study: Study, unit: Unit, should_stop: Callable[[], bool]) -> Iterator[Piece]:
    left = unit.repetitions
    while left and not should_stop():
        deadline = time.monotonic() + PIECE_SECONDS
        records = [
            Records(
                *(np.empty((len(rows), len(left)), RECORD) for rows in (task.rules, task.levels))
            )
            for task in unit.tasks
        ]
        failures: dict[tuple[int, int], str] = {}
        for column, repetition in enumerate(left):
            trial = study.run_trial(unit.tasks, unit.cell.size, repetition)
            for arrays, results in zip(records, trial, strict=True):
                for array, values in zip(arrays, results, strict=True):
                    for row, value in enumerate(values):
                        array[row, column] = as_record(value)
            failures = _failures(study, unit, repetition, trial) | failures
            if should_stop() or time.monotonic() > deadline:
                break
        count = column + 1
        finished = [Records(rules[:, :count], levels[:, :count]) for rules, levels in records]
        yield Piece(unit._replace(repetitions=left[:count]), finished, failures)
        left = left[count:]


def as_record(result: Result) -> tuple[int, float, int, float]:
    return result.status, result.error, result.steps, result.training_mse


def _failures(
    study: Study, unit: Unit, repetition: int, trial: list[TaskResults]
) -> dict[tuple[int, int], str]:
    grid, found = study.grid, {}
    where = f"repetition {grid.repetitions[repetition]}"
    for task, results in zip(unit.tasks, trial, strict=True):
        for level, result in zip(task.levels, results.levels, strict=True):
            if result.message:
                message = f"{where}, noise {grid.levels[level]}: {result.message}"
                found[task.situation, grid.job.rule_names.index("ninn")] = message
        for rule, result in zip(task.rules, results.rules, strict=True):
            if result.message:
                found[task.situation, rule] = f"{where}: {result.message}"
    return found
