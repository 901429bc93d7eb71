"""Mean errors and paired differences, with their Monte Carlo standard errors."""

from collections.abc import Iterator
from typing import NamedTuple

from ninn_mpi.analysis.cells import count_by_row, counted_cells
from ninn_mpi.cube.reader import Cube
from ninn_mpi.errors import UserError
from ninn_mpi.rules.status import Status
from ninn_mpi.study.precision import Tally


class Estimate(NamedTuple):
    situation: str
    sample_size: int
    rule: str
    noise: int | None
    mean: float
    se: float
    trials: int  # that the mean is over
    failed: int
    singular: int


def summarize(cube: Cube, versus: str | None = None, by_noise: bool = False) -> Iterator[Estimate]:
    """Each rule's error or, `by_noise`, ninn's at each level; less that of `versus`, if given."""
    grid, rules = cube.grid, cube.grid.job.rule_names
    if versus is not None and versus not in rules:
        raise UserError(f"{cube.path} has no rule {versus!r}. Its rules are {', '.join(rules)}.")
    if by_noise and not grid.levels:
        raise UserError(f"{cube.path} has no noise levels, since ninn is not among its rules.")
    rows: list[tuple[str, int | None]] = [(rule, None) for rule in rules]
    if by_noise:
        rows = [("ninn", level) for level in grid.levels]

    def estimates() -> Iterator[Estimate]:
        for cell in counted_cells(cube):
            status, errors = cell.status_and_errors("noise_" if by_noise else "")
            if versus is not None:
                by_rule = cell.status_and_errors()[1] if by_noise else errors
                errors = errors.astype(float) - by_rule[rules.index(versus)]
            tally = Tally(len(rows)).add(errors)
            columns = zip(
                *(column.tolist() for column in (tally.mean, tally.standard_error, tally.count)),
                *(count_by_row(status, wanted) for wanted in (Status.FAILED, Status.SINGULAR)),
                strict=True,
            )
            for index, (row, figures) in enumerate(zip(rows, columns, strict=True)):
                if grid.level_applies[cell.size, index] if by_noise else row[0] != versus:
                    yield Estimate(*cell.names, *row, *figures)

    return estimates()
