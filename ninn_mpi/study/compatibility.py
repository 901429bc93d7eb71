"""Whether the trials of one job are also trials of another."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from ninn_mpi.study.grid import WHOLE, Grid
from ninn_mpi.study.job import Job

T = TypeVar("T")

# These choose which trials are run, or say where the data lie. None changes a trial's numbers.
_NEUTRAL_KEYS = {
    *("repetitions", "sample_sizes", "rules", "noise", "models", "features", "correlations"),
    *("target_se", "target_rules", "min_repetitions", "block_repetitions", "path", "labels"),
}
_DATA_FILES = {"path": "expression file", "labels": "label file"}


class Recipe(NamedTuple):
    """All that decides which numbers a cube holds."""

    grid: Grid
    checksums: dict[str, str]
    numerics_version: int


def conflicts(stored: Recipe, wanted: Recipe, redone: Collection[str] = ()) -> list[str]:
    """The differences that would alter stored numbers, unless their rules are being redone."""
    old, new = stored.grid.job, wanted.grid.job
    if bool(old.synthetic) != bool(new.synthetic):
        return ["one is a [synthetic] study and the other an [expression] study"]
    found = list(_differences(msgspec.to_builtins(old), msgspec.to_builtins(new), ""))
    for key, checksum in stored.checksums.items():
        if checksum != wanted.checksums[key]:
            found.append(
                f"the {_DATA_FILES[key]} has other bytes "
                f"(SHA-256 {checksum[:12]}, not {wanted.checksums[key][:12]})"
            )
    kept = {rule.name: msgspec.to_builtins(rule) for rule in old.rules if rule.name not in redone}
    for rule in new.rules:
        if rule.name in kept:
            changes = _differences(kept[rule.name], msgspec.to_builtins(rule), f"{rule.name}.")
            found += [f"{change} (--redo {rule.name} recomputes that rule)" for change in changes]
    if kept and stored.numerics_version != wanted.numerics_version:
        found.append(
            f"numerics_version is {stored.numerics_version}, not {wanted.numerics_version}: "
            "another release computed it (--redo for every rule recomputes them)"
        )
    return found


def _differences(old: dict[str, Any], new: dict[str, Any], prefix: str) -> Iterator[str]:
    for key in [key for key in old if key in new and key not in _NEUTRAL_KEYS]:
        if isinstance(old[key], dict):
            yield from _differences(old[key], new[key], f"{prefix}{key}.")
        elif old[key] != new[key]:
            yield f"{prefix}{key} is {old[key]!r}, not {new[key]!r}"


def left_out(stored: Grid, wanted: Grid, redone: Collection[str] = ()) -> list[str]:
    """What a cube has room for and the job has not."""
    found = []
    for axis in "situation", "sample_size", "rule":
        kept = set(wanted.axes[axis])
        if dropped := [str(value) for value in stored.axes[axis] if value not in kept]:
            found.append(f"it holds {axis} {', '.join(dropped[:6])}, which the job lacks")
    levels = sorted({level for _, level in _noise_cells(stored) - _noise_cells(wanted)})
    if levels and not found and "ninn" not in redone:
        found.append(f"it holds noise {', '.join(map(str, levels))}, which the job lacks")
    old, new = stored.repetitions, wanted.repetitions
    if wanted.shard not in (WHOLE, stored.shard):
        found.append(f"it is shard {stored.shard}, not {wanted.shard}")
    elif old.start < new.start or old.stop > new.stop:
        found.append(
            f"it holds repetitions {old.start} to {old[-1]}, "
            f"and the job only {new.start} to {new[-1]}"
        )
    elif wanted.shard != WHOLE and not _cell_names(stored) <= _cell_names(wanted):
        found.append("the job parts its shards differently (merge them first, then grow the whole)")
    return found


def _noise_cells(grid: Grid) -> set[tuple[int, int]]:
    applicable = zip(*grid.level_applies.nonzero(), strict=True)
    return {(grid.job.sample_sizes[size], grid.levels[level]) for size, level in applicable}


def _cell_names(grid: Grid) -> set[tuple[str, int]]:
    return {
        (grid.situations[situation].name, grid.job.sample_sizes[cell.size])
        for cell in grid.cells
        for situation in cell.situations
    }


def union(first: Job, second: Job) -> Job:
    """The smallest job that holds the trials of two compatible ones, with the first's target."""
    listed = [job.noise for job in (first, second) if isinstance(job.noise, tuple)]
    if not listed:
        noise: Any = "all" if "all" in (first.noise, second.noise) else "largest"
    elif "all" in (first.noise, second.noise):
        swept = (Grid(job).swept_rule for job in (first, second))
        most = max((rule.max_points for rule in swept if rule), default=0)
        powers = (most // min(first.sample_sizes + second.sample_sizes)).bit_length()
        noise = _joined(tuple(1 << power for power in range(powers)), *listed)
    else:
        noise = _joined(*listed)
    job = replace(
        first,
        repetitions=max(first.repetitions, second.repetitions),
        sample_sizes=_joined(first.sample_sizes, second.sample_sizes),
        rules=_joined(first.rules, second.rules),
        noise=noise,
    )
    for section, axes in {
        "synthetic": ("models", "features", "correlations"),
        "expression": ("features",),
    }.items():
        if (one := getattr(first, section)) and (other := getattr(second, section)):
            joined = {axis: _joined(getattr(one, axis), getattr(other, axis)) for axis in axes}
            job = replace(job, **{section: replace(one, **joined)})
    return job


def _joined(*axes: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(value for axis in axes for value in axis))
