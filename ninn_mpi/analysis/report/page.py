"""Assembles the page."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import permutations
from pathlib import Path
from typing import Any

import jinja2

from ninn_mpi.analysis import figures
from ninn_mpi.analysis.claims import statement
from ninn_mpi.analysis.claims.verdicts import CLAIMS, VERDICTS, judge_claims
from ninn_mpi.analysis.digest import Digest
from ninn_mpi.analysis.figures.validation import are_counterparts
from ninn_mpi.analysis.report import tables
from ninn_mpi.analysis.report.folder import check_folder, write_files
from ninn_mpi.analysis.report.parts import Files, Picture, Table, interval
from ninn_mpi.analysis.report.provenance import citations
from ninn_mpi.analysis.report.section import Section
from ninn_mpi.errors import UserError

PAGE = "index.html"


def write_report(cube_paths: Sequence[str | Path], out: str | Path, answer: str = "") -> Path:
    """Writes into the folder `out`, beside whatever else is there, and returns the page's path.

    `answer` is preformatted text for the page to lead with, in place of its own.
    """
    paths = [cube_paths] if isinstance(cube_paths, str | Path) else cube_paths
    if not paths:
        raise UserError("A report needs at least one cube.")
    cubes = [Digest(path) for path in {Path(path).resolve(): path for path in paths}.values()]
    check_folder(Path(out), [PAGE])
    files = Files()
    sections = [Section(cube, name, files) for cube, name in zip(cubes, _names(cubes), strict=True)]
    regions = None
    if any(cube.shipped_job == "full_study" for cube in cubes):
        caption = "Decision regions on two features, from one sample that is drawn for this figure."
        regions = files.picture("decision-regions", figures.decision_regions(), caption)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        answer=answer,
        sections=sections,
        regions=regions,
        protocols=list(_protocols(sections, files)),
        claims=_claims(cubes, files),
        citations=dict.fromkeys(citation for cube in cubes for citation in citations(cube)),
        version=version("ninn-mpi"),
    )
    write_files(Path(out), files.contents | {PAGE: page.encode(errors="replace")})
    return Path(out, PAGE)


def _names(cubes: Sequence[Digest]) -> list[str]:
    stems = [cube.path.stem for cube in cubes]
    return [
        stem if stems.count(stem) == 1 else f"{stem} ({number})"
        for number, stem in enumerate(stems, start=1)
    ]


def _protocols(sections: Sequence[Section], files: Files) -> Iterator[tuple[Picture, Table]]:
    for honest, published in permutations(sections, 2):
        if are_counterparts(*(cubes := (honest.cube, published.cube))):
            name, caption = f"{honest.name}-{published.name}", f"{honest.name} and {published.name}"
            note = (
                "At the gene count and setting that the published protocol picks on the test folds."
            )
            yield (
                files.picture(name, figures.protocol_curves(*cubes), f"{caption}."),
                files.table(name, tables.protocols(*cubes), caption, note),
            )


def _claims(cubes: Sequence[Digest], files: Files) -> dict[str, Any] | None:
    verdicts, comparisons = judge_claims(*cubes)
    if verdicts.empty:
        return None
    evidence = map(interval, verdicts["difference"], verdicts["low"], verdicts["high"])
    return {
        "groups": list(
            verdicts.assign(evidence=list(evidence)).groupby(["paper", "section"], sort=False)
        ),
        "counts": {verdict: int((verdicts["verdict"] == verdict).sum()) for verdict in VERDICTS},
        "judged": len(verdicts),
        "total": len(CLAIMS),
        "method": statement,
        "files": [files.csv("claims", verdicts), files.csv("claims-comparisons", comparisons)],
    }
