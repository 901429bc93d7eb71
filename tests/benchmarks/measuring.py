"""What the benchmarks of whole commands share."""

import argparse
import json
import re
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.processes import Ninn

ROOT = Path(__file__).resolve().parents[2]


def argument_parser(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--folder", help="where cubes are written (default: the temporary folder)")
    return parser


@contextmanager
def scratch_command(folder):
    """The command, in a new folder that is removed afterwards."""
    with (
        tempfile.TemporaryDirectory(dir=folder, prefix="ninn-benchmark-") as name,
        Ninn(Path(name).absolute()) as ninn,
    ):
        yield ninn


def show(title, figure):
    print(f"{title:<48}{figure}", flush=True)


def cache_in(ninn, name):
    """The environment for a compilation cache that is cold when first used."""
    return {"NINN_CACHE_DIR": str(ninn.folder / name)}


def timed(ninn, arguments, **options):
    """The command's wall time and its standard output."""
    started = time.monotonic()
    job = ninn.start(arguments, **options)
    job.process.wait()  # with a timeout, it would poll and round the time up
    seconds = time.monotonic() - started
    status, out, err = job.finish()
    if status:
        raise SystemExit(f"ninn {arguments} ended with status {status}:\n{out}{err}")
    return seconds, out


class Observed(NamedTuple):
    seconds_to_first_unit: float
    root: dict
    workers: list[dict]


def observed(ninn, arguments, ranks, patches=(), most_units=None, env=None):
    """Runs on MPI ranks, after `patches`: calls to the functions of `in_rank`."""
    calls = [f"observe({most_units})", *patches]
    patch = "\n".join(["from tests.benchmarks import in_rank", *(f"in_rank.{c}" for c in calls)])
    started = time.time()
    timed(ninn, arguments, ranks=ranks, patch=patch, env={"PYTHONPATH": str(ROOT)} | (env or {}))
    root, *workers = (
        json.loads((ninn.folder / f"rank-{rank}.json").read_text()) for rank in range(ranks)
    )
    return Observed(root["first_unit"] - started, root, workers)


class Planned(NamedTuple):
    core_seconds: float
    wall_seconds: int


def planned(ninn, arguments, **options):
    _, out = timed(ninn, f"plan {arguments}", **options)
    core_hours = re.search(r"Core-hours +([\d,]+\.\d+)", out)[1].replace(",", "")
    hours, minutes, seconds = map(int, re.search(r"Wall time +(\d+):(\d+):(\d+)", out).groups())
    return Planned(3600 * float(core_hours), 3600 * hours + 60 * minutes + seconds)
