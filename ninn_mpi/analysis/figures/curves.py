"""Error against sample size and against noise (Hua et al., Figures 4 to 9)."""

import math

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ninn_mpi.analysis.digest import Digest, Source, digest
from ninn_mpi.analysis.figures import style
from ninn_mpi.errors import UserError

_BAYES = "Bayes error"


def error_curves(cube: Source, *situations: str) -> Figure:
    """A panel for each situation. A study of one sample size gets a point for each rule."""
    cube = digest(cube)
    if not situations:
        raise UserError(f"Name a situation of {cube.path}, such as {next(iter(cube.situations))}.")
    frames = [
        style.require(cube.rows(cube.errors, name), cube, f"result for {name}")
        for name in situations
    ]
    if len(cube.points) == 1:
        return _one_size(cube, frames)
    notes = style.remarks(cube)
    if any(rows["singular"].any() for rows in frames):
        notes.append("Ringed: some trials had a singular covariance.")
    size = (4.4, 3.1) if len(frames) == 1 else (3, 2.3)
    figure, panels = style.panels(len(frames), notes, [*cube.rules, _BAYES], size)
    for axes, name, rows in zip(panels, situations, frames, strict=True):
        rows = rows.assign(n=rows["sample_size"].map(cube.points)).sort_values("n", kind="stable")
        for rule in cube.rules:
            if len(own := rows[rows["rule"] == rule]):
                half, line = style.reach(own), style.style(cube, rule)
                style.band(axes, own["n"], own["mean_error"], half, rule, **line)
        if len(singular := rows[rows["singular"] > 0]):
            axes.scatter(
                singular["n"], singular["mean_error"], 90, "none", edgecolors="0.3", lw=0.6
            )
        _bayes_line(axes, rows)
        style.label(axes, name, "Training samples", _measure(cube))
    style.add_legend(figure, panels)
    return figure


def _one_size(cube: Digest, frames: list[pd.DataFrame]) -> Figure:
    rules = [rule for rule in cube.rules if any(rule in set(rows["rule"]) for rows in frames)]
    left = 0.3 + 0.075 * max(len(style.text(rule)) for rule in rules)
    size = (4.4 if len(frames) == 1 else 3, max(0.26 * len(rules), 1))
    figure, panels = style.panels(len(frames), style.remarks(cube, "Bars"), (), size, left)
    for axes, rows in zip(panels, frames, strict=True):
        for row, half in zip(rows.itertuples(), style.reach(rows), strict=True):
            place, line = rules.index(row.rule), style.style(cube, row.rule)
            low, high = np.clip([row.mean_error - half, row.mean_error + half], 0, 1)
            axes.hlines(place, low, high, line["color"])
            axes.plot(row.mean_error, place, **line)
        if not math.isnan(bayes := rows["bayes_error"].iloc[0]):
            axes.legend([axes.axvline(bayes, color="0.4", linestyle="--")], [_BAYES], fontsize=8)
        is_leftmost = bool(axes.get_position().x0 == panels[0].get_position().x0)
        axes.set_yticks(range(len(rules)), [style.text(rule) * is_leftmost for rule in rules])
        axes.set_ylim(len(rules) - 0.5, -0.5)
        title = f"{rows['situation'].iloc[0]}, {cube.grid.points[0]} training samples"
        style.label(axes, title, _measure(cube), "")
    return figure


def noise_curves(cube: Source, situation: str) -> Figure:
    """The error of ninn at each noise level, with a line for each sample size."""
    cube = digest(cube)
    rows = style.require(cube.rows(cube.noise, situation), cube, f"noise level for {situation}")
    sizes = sorted(set(rows["sample_size"]), key=cube.points.__getitem__)
    names = [f"n = {cube.points[size]}" for size in sizes]
    figure, (axes,) = style.panels(1, style.remarks(cube), [*names, _BAYES])
    colours = colormaps["viridis"](np.linspace(0, 0.88, len(sizes)))
    for size, name, colour in zip(sizes, names, colours, strict=True):
        own = rows[rows["sample_size"] == size]
        doublings = np.log2(own["noise"].to_numpy(float))
        style.band(
            axes, doublings, own["mean_error"], style.reach(own), name, color=colour, marker="o"
        )
    powers = range(cube.grid.levels[0].bit_length() - 1, cube.grid.levels[-1].bit_length())
    axes.set_xticks(powers, [str(2**power) for power in powers])
    _bayes_line(axes, rows)
    style.label(axes, f"ninn on {situation}", "Noisy copies of each point, k", _measure(cube))
    style.add_legend(figure, [axes])
    return figure


def _bayes_line(axes: Axes, rows: pd.DataFrame) -> None:
    if not math.isnan(bayes := rows["bayes_error"].iloc[0]):
        axes.axhline(bayes, color="0.4", linestyle="--", linewidth=1, gid=_BAYES)
        axes.update_datalim([(axes.dataLim.x0, bayes)])
        axes.autoscale_view()


def _measure(cube: Digest) -> str:
    return "Mean test error" + " (optimistic)" * cube.job.is_optimistic
