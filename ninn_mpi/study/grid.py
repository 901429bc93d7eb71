"""The axes of a study, which follow from its job alone."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ninn_mpi.arrays import Mask
from ninn_mpi.errors import UserError
from ninn_mpi.rules.ninn import NoiseInjectedNetwork
from ninn_mpi.study.job import Job


class Situation(NamedTuple):
    name: str
    model: str
    features: int
    correlation: float | None  # None for a table


class Shard(NamedTuple):
    """Part `number` of `parts`, counted from 1."""

    number: int = 1
    parts: int = 1

    def __str__(self) -> str:
        return f"{self.number}/{self.parts}"


WHOLE = Shard()


class Task(NamedTuple):
    """What to compute of one situation, as positions on the axes."""

    situation: int
    rules: tuple[int, ...]
    levels: tuple[int, ...]


class Cell(NamedTuple):
    """One sample size of the situations that share their draws: a table's gene counts do."""

    situations: tuple[int, ...]
    size: int


def swept_rule(job: Job) -> NoiseInjectedNetwork | None:
    """The rule named ninn, which alone runs at the job's noise levels."""
    networks = (rule for rule in job.rules if isinstance(rule, NoiseInjectedNetwork))
    return next((rule for rule in networks if rule.name == "ninn"), None)


class Grid:
    def __init__(self, job: Job, shard: Shard = WHOLE) -> None:
        self.job = job
        self.shard = shard
        self.situations = _situations(job)
        self.swept_rule = swept_rule(job)
        levels_by_size = [self._levels_at(size) for size in job.sample_sizes]
        self.levels = sorted(set().union(*levels_by_size))
        self.level_applies: Mask = np.array(  # [sample_size, noise]
            [[level in levels for level in self.levels] for levels in levels_by_size], dtype=bool
        )

        everything = range(len(self.situations))
        groups = [tuple(everything)] if job.expression else [(index,) for index in everything]
        self.cells = [Cell(*cell) for cell in product(groups, range(len(job.sample_sizes)))]
        self.repetitions = range(job.repetitions)
        # A stopping point depends on all earlier repetitions, so such a study is parted by cells.
        if job.target_se:
            available, things = len(self.cells), "situations x sample sizes"
            self.cells = self.cells[shard.number - 1 :: shard.parts]
        else:
            available, things = job.repetitions, "repetitions"
            ends = (
                job.repetitions * part // shard.parts for part in (shard.number - 1, shard.number)
            )
            self.repetitions = range(*ends)
        if shard.parts > available:
            raise UserError(f"{available} {things} cannot be parted into {shard.parts} shards.")

    def _levels_at(self, size: int) -> set[int]:
        if self.swept_rule is None:
            return set()
        largest = self.swept_rule.largest_level(size)
        if self.job.noise == "all":
            return {1 << power for power in range(largest.bit_length())}
        listed = () if self.job.noise == "largest" else self.job.noise
        return {largest, *(k for k in listed if k * size <= self.swept_rule.max_points)}

    @property
    def axes(self) -> dict[str, list[str] | list[int] | range]:
        return {
            "situation": [situation.name for situation in self.situations],
            "sample_size": list(self.job.sample_sizes),
            "rule": self.job.rule_names,
            "noise": self.levels,
            "repetition": self.repetitions,
        }

    def whole_tasks(self, cell: Cell) -> tuple[Task, ...]:
        rules = tuple(range(len(self.job.rules)))
        levels = tuple(np.flatnonzero(self.level_applies[cell.size]).tolist())
        return tuple(Task(situation, rules, levels) for situation in cell.situations)

    def fits(self, task: Task, size: int) -> tuple[list[int], list[int]]:
        """The rules to fit by themselves, and the noise levels (as k) to fit for the swept rule."""
        levels = {self.levels[index] for index in task.levels}
        rules = [index for index in task.rules if self.job.rules[index] != self.swept_rule]
        if self.swept_rule and len(rules) < len(task.rules):
            levels.add(self.swept_rule.largest_level(self.job.sample_sizes[size]))
        return rules, sorted(levels)

    def trial_seconds(self, tasks: tuple[Task, ...], size: int) -> float:
        """A rough cost of one repetition of these tasks on one core."""
        points, seconds = self.job.sample_sizes[size], 1e-4
        scoring = 1e-8 * points * (self.job.synthetic.test_points if self.job.synthetic else 200)
        for task in tasks:
            features = self.situations[task.situation].features
            rules, levels = self.fits(task, size)
            seconds += sum(self.job.rules[r].seconds(points, features) + scoring for r in rules)
            if self.swept_rule:
                seconds += sum(self.swept_rule.seconds(points, features, k) for k in levels)
        return seconds


def _situations(job: Job) -> list[Situation]:
    if table := job.expression:
        return [Situation(f"{table.name}-d{d}", str(table.name), d, None) for d in table.features]
    assert job.synthetic
    axes = job.synthetic.models, job.synthetic.features, job.synthetic.correlations
    return [
        # Adding zero turns -0.0 into 0.0.
        Situation(
            f"{model}-d{d}-rho{np.format_float_positional(rho + 0, trim='-')}", model, d, rho + 0
        )
        for model, d, rho in product(*axes)
    ]
