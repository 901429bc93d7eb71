"""One trial: draw a split, train every rule on it, and score them on the same test points."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ninn_mpi.arrays import Streams
from ninn_mpi.rules.base import Fit
from ninn_mpi.rules.status import Status
from ninn_mpi.study.grid import Grid, Task
from ninn_mpi.study.seeds import trial_streams
from ninn_mpi.study.sources import Source, Split

# Bounds the memory of a rule's distance matrix, whatever the size of the test set.
_SCORING_BLOCK = 1024
# The sample is not to blame for these: they end the run, and leave the trial pending.
_ENVIRONMENT_ERRORS = (MemoryError, OSError, ImportError, RuntimeError)


class Result(NamedTuple):
    error: float
    status: Status
    steps: int = 0
    training_mse: float = math.nan
    message: str = ""
    trace: Callable[[], Sequence[Any]] = tuple


class TaskResults(NamedTuple):
    """In the order of the task's rules and levels."""

    rules: list[Result]
    levels: list[Result]


class Study(NamedTuple):
    grid: Grid
    source: Source

    def run_trial(self, tasks: Sequence[Task], size: int, repetition: int) -> list[TaskResults]:
        """`size` and `repetition` are positions on the axes. The tasks share one split."""
        job, first = self.grid.job, self.grid.situations[tasks[0].situation]
        points, number = job.sample_sizes[size], self.grid.repetitions[repetition]
        streams = trial_streams(job.seed, self.source.identity(first), points, number)
        split = self.source.split(first, points, streams)
        return [self._run_task(task, size, split, streams) for task in tasks]

    def _run_task(self, task: Task, size: int, split: Split, streams: Streams) -> TaskResults:
        grid, swept = self.grid, self.grid.swept_rule
        split = split.leading(grid.situations[task.situation].features)
        rules, levels = grid.fits(task, size)
        by_rule = {
            index: _score(partial(grid.job.rules[index].fit, split.training, streams), split)
            for index in rules
        }
        by_level = {}
        if swept and levels:
            for level in levels:
                by_level[level] = _score(partial(swept.fit, split.training, streams, level), split)
            if headline := by_level.get(swept.largest_level(grid.job.sample_sizes[size])):
                by_rule[grid.job.rules.index(swept)] = headline
        return TaskResults(
            [by_rule[index] for index in task.rules],
            [by_level[grid.levels[index]] for index in task.levels],
        )


def _score(train: Callable[[], Fit], split: Split) -> Result:
    try:
        fit = train()
        wrong = 0
        for start in range(0, len(split.test_labels), _SCORING_BLOCK):
            block = slice(start, start + _SCORING_BLOCK)
            predicted = fit.predict(split.test_points[block])
            wrong += int(np.count_nonzero(predicted != split.test_labels[block]))
    except _ENVIRONMENT_ERRORS:
        raise
    except Exception as error:
        return Result(math.nan, Status.FAILED, message=f"{type(error).__name__}: {error}")
    error_rate = wrong / len(split.test_labels)
    return Result(error_rate, fit.status, fit.steps, fit.training_mse, trace=fit.trace)
