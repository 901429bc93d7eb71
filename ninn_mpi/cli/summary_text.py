"""The text and CSV of `ninn summary`."""

import math
from itertools import groupby

from ninn_mpi.analysis.completion import completion
from ninn_mpi.analysis.summary import Estimate
from ninn_mpi.cube.reader import Cube
from ninn_mpi.study.grid import WHOLE
from ninn_mpi.text import aligned


def summary_csv(cube: Cube, estimates: list[Estimate], versus: str | None) -> str:
    bayes = _bayes_errors(cube)
    figure = "versus,mean_difference" if versus else "bayes_error,mean_error"
    lines = [f"situation,sample_size,rule,noise,{figure},se,trials,failed,singular"]
    for estimate in estimates:
        cells = *estimate[:4], versus or bayes[estimate.situation], *estimate[4:]
        lines.append(",".join(map(_csv_cell, cells)))
    return "\n".join(lines)


def _csv_cell(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.7g}"
    return "" if value is None else str(value)


def summary_tables(cube: Cube, estimates: list[Estimate], versus: str | None) -> str:
    bayes = _bayes_errors(cube)
    figure = f"Error less that of {versus} on the same trials" if versus else "Mean test error"
    parts = [f"{figure} (Monte Carlo standard error)"]
    for situation, group in groupby(estimates, lambda estimate: estimate.situation):
        known = "" if math.isnan(bayes[situation]) else f"    Bayes error {bayes[situation]:.4f}"
        parts.append(f"{situation}{known}\n{_table(list(group), signed=versus is not None)}")
    if any(estimate.singular for estimate in estimates):
        parts.append(
            "s: a covariance was singular in some trials, and its pseudo-inverse was used."
        )
    return "\n\n".join(parts)


def _table(estimates: list[Estimate], signed: bool) -> str:
    headings = list(dict.fromkeys(map(_heading, sorted(estimates, key=lambda e: e.noise or 0))))
    rows, notes = [["n", "trials", *(f"{heading} " for heading in headings)]], []
    for size, group in groupby(estimates, lambda estimate: estimate.sample_size):
        cells = {_heading(estimate): estimate for estimate in group}
        trials = max(estimate.trials + estimate.failed for estimate in cells.values())
        means, errors = [str(size), f"{trials:,}"], ["", ""]
        for heading in headings:
            estimate = cells.get(heading)
            mark = "s" if estimate and estimate.singular else " "
            if estimate and estimate.trials < trials:
                mark = "!"
                failed = f"; {estimate.failed:,} failed (see `ninn status`)" * bool(estimate.failed)
                notes.append(
                    f"!: {heading} at n = {size} is over {estimate.trials:,} trials{failed}"
                )
            has_mean, has_error = (estimate is not None and estimate.trials > n for n in (0, 1))
            means.append(
                (f"{estimate.mean:{'+' * signed}.4f}" if estimate and has_mean else "-") + mark
            )
            errors.append(f"({estimate.se:.4f})" if estimate and has_error else "")
        rows += [means, errors]
    return "\n".join([aligned(rows), *notes])


def _heading(estimate: Estimate) -> str:
    return estimate.rule if estimate.noise is None else f"k={estimate.noise}"


def caveats(cube: Cube) -> list[str]:
    notes = []
    if missing := completion(cube, details=False).missing:
        at_most = "up to " if cube.grid.job.target_se else ""
        notes.append(f"The study is unfinished: {at_most}{missing:,} trials are missing.")
    if cube.grid.shard != WHOLE:
        notes.append(f"This is shard {cube.grid.shard} of the study.")
    if cube.grid.job.expression:
        notes.append(
            "Every trial splits the same samples, so the standard errors measure only the "
            "splitting, not the sampling of patients."
        )
    return notes


def _bayes_errors(cube: Cube) -> dict[str, float]:
    names = (situation.name for situation in cube.grid.situations)
    return dict(zip(names, cube.file["bayes_error"][:].tolist(), strict=True))
