"""A whole study at a glance: who wins where, and peaking (Hua et al., Figures 1 and 2)."""

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from ninn_mpi.analysis.difference import knows_patients
from ninn_mpi.analysis.digest import Source, digest
from ninn_mpi.analysis.figures import style
from ninn_mpi.errors import UserError
from ninn_mpi.rules.base import AUTO

MOST_MAP_CELLS = 1000


def winner_map(cube: Source) -> Figure:
    """The rule with the least mean error in each cell, solid where its lead is clear."""
    cube = digest(cube)
    winners = style.require(cube.winners, cube, "result yet")
    names, sizes = list(cube.situations), sorted(cube.points, key=cube.points.__getitem__)
    if len(names) * len(sizes) > MOST_MAP_CELLS:
        raise UserError(f"A map shows at most {MOST_MAP_CELLS:,} situations x sample sizes.")
    notes = ["Solid: the lead over every other rule is clear at 95% in that cell. Pale: it is not."]
    if cube.job.expression and not knows_patients(cube.grid):
        notes.append("That is over splits of one table, not over patients.")
    width = 0.2 + 0.062 * max(4, *(len(style.text(rule)) for rule in winners["rule"]))
    size = max(len(sizes) * width, 3), max(0.19 * len(names), 0.6)
    left = 0.3 + 0.065 * max(len(style.text(name, 40)) for name in names)
    figure, (axes,) = style.panels(1, notes + style.remarks(cube)[1:], (), size, left)
    colours = np.zeros((len(names), len(sizes), 4))
    for won in winners.itertuples():
        row, column = names.index(won.situation), sizes.index(won.sample_size)
        colour = "0.6" if won.is_tied else style.style(cube, won.rule)["color"]
        colours[row, column] = rgba = to_rgba(colour, 1 if won.is_clear else 0.2)
        is_dark = won.is_clear and np.dot(rgba[:3], (0.3, 0.59, 0.11)) < 0.55
        word = "tie" if won.is_tied else style.text(won.rule)
        ink = "white" if is_dark else "black"
        axes.text(column, row, word, color=ink, size=7, ha="center", va="center")
    axes.pcolormesh(
        *(np.arange(len(own) + 1) - 0.5 for own in (sizes, names)),
        colours,
        edgecolors="white",
        lw=0.5,
    )
    axes.invert_yaxis()
    style.label(axes, "The rule with the least mean error", "Training samples", "")
    axes.set_xticks(range(len(sizes)), [str(cube.points[size]) for size in sizes])
    axes.set_yticks(range(len(names)), [style.text(name, 40) for name in names], size=7.5)
    axes.spines[:].set_visible(False)
    return figure


def peaking_surface(
    cube: Source, model: str, correlation: float | None, rule: str = "lda"
) -> Figure:
    """A rule's error over sample size and feature count, and the best count at each size."""
    cube = digest(cube)
    names = [
        s.name for s in cube.grid.situations if (s.model, s.correlation) == (model, correlation)
    ]
    rows = cube.errors[cube.errors["situation"].isin(names) & (cube.errors["rule"] == rule)]
    rows = rows[rows["features"] != AUTO]
    rows = rows.assign(n=rows["sample_size"].map(cube.points), half=style.reach(rows))
    mean, half, singular = (
        rows.drop_duplicates(["features", "n"]).pivot(index="features", columns="n", values=name)
        for name in ("mean_error", "half", "singular")
    )
    title = f"{rule} on {model}" + ("" if correlation is None else f", correlation {correlation:g}")
    if min(mean.shape) < 2:
        raise UserError(f"{cube.path} lacks two feature counts and two sample sizes of {title}.")
    # Past the singularity a pseudo-inverse improves again, which is another phenomenon.
    regular = mean.where((singular == 0) | (singular != 0).all())
    best, least = regular.idxmin(), regular.min()
    its_half = half.where(regular == least).max()
    as_good = (regular - least).le((half**2 + its_half**2) ** 0.5).stack()
    sizes, counts = (as_good[as_good].index.get_level_values(key) for key in ("n", "features"))

    notes = ["Line: the count with the least error. Dots: counts that cannot be told from it."]
    notes += style.remarks(cube, "Test")
    if rows["singular"].any():
        notes.append(
            "Counts with a singular covariance use its pseudo-inverse, and are not picked."
        )
    figure, (axes,) = style.panels(1, notes, right=1.1)
    surface = axes.contourf(mean.columns, mean.index, mean, levels=16, cmap="viridis")
    axes.plot(sizes, counts, ".", color="white", markersize=2.5, clip_on=False)
    axes.plot(best.index, best, "o-", color="white", mec="black", markersize=4, clip_on=False)
    scale = axes.inset_axes((1.04, 0, 0.04, 1))
    figure.colorbar(surface, scale, label="Mean test error").ax.tick_params(labelsize=9)
    style.label(axes, title, "Training samples", "Features")
    return figure
