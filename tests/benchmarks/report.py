"""Time, memory and page size of `ninn report` on the full study's cube, with made-up errors."""

import os
import time

import h5py

from ninn_mpi.text import format_bytes
from tests.benchmarks.large_cube import fill
from tests.benchmarks.measuring import argument_parser, cache_in, observed, scratch_command, show


def fill_noise_levels(path):
    with h5py.File(path, "r+") as cube:
        errors = cube["error"][0]
        levels = errors[:, [level % errors.shape[1] for level in range(len(cube["noise"]))]]
        for situation in range(len(cube["situation"])):
            cube["noise_error"][situation] = levels


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--repetitions", type=int, default=10_000)
    options = parser.parse_args()
    with scratch_command(options.folder) as ninn:
        path = ninn.folder / "cube.h5"
        run = f"run full_study --repetitions {options.repetitions} --out {path.name}"
        observed(ninn, run, 2, most_units=0)
        fill(path)
        fill_noise_levels(path)
        show("Cube size", format_bytes(path.stat().st_size))

        started = time.monotonic()
        job = ninn.start(f"report {path.name} --out report", env=cache_in(ninn, "cold"))
        _, status, usage = os.wait4(job.process.pid, 0)
        if status:
            raise SystemExit(job.finish().err)
        show("Wall time, with a cold compilation cache", f"{time.monotonic() - started:.0f} s")
        show("Processor time", f"{usage.ru_utime + usage.ru_stime:.0f} s")
        show("Peak memory", format_bytes(1024 * usage.ru_maxrss))
        show("Page size", format_bytes((ninn.folder / "report/index.html").stat().st_size))


if __name__ == "__main__":
    main()
