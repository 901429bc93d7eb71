"""On a GPU node: checks the GPU's errors against the CPU's, and projects the full study.

The job is jobs/full_study.toml at one correlation, so it has every model, network, sample size and
noise level. `ninn run` does its first repetitions on the CPU and on the GPU, which also compiles
everything, and then many on the GPU for the time. The exit status is 1 if a check fails.
"""

import os

import numpy as np

from tests.benchmarks.measuring import argument_parser, scratch_command, show, timed
from tests.benchmarks.whole_trials import FULL_STUDY, GRID, STUDY_TRIALS, read_results
from tests.studies import RESULTS, read, runs, write_job

# Six comparisons at this limit raise a false alarm about once in 400 runs.
STANDARD_ERRORS = 3.5


def check_agreement(ours, ordinary):
    print(f"\n{'mean':18}{'batched':>10}{'CPU':>10}{'paired difference':>20}{'its SE':>10}")
    agree = True
    for name, values in ours.items():
        differences = values - ordinary[name]
        error = differences.std(ddof=1) / np.sqrt(len(differences))
        agree &= bool(abs(differences.mean()) <= STANDARD_ERRORS * error)  # False for a NaN
        means = f"{values.mean():10.4f}{ordinary[name].mean():10.4f}"
        print(f"{name:18}{means}{differences.mean():20.4f}{error:10.4f}")
    return agree


def main():
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser = argument_parser(__doc__)
    parser.add_argument("--device", choices=["gpu", "batched-cpu"], default="gpu")
    parser.add_argument("--slots", type=int, help="as in `ninn run`")
    parser.add_argument("--workers", type=int, default=cores, help="default: one for each core")
    parser.add_argument("--checked", type=int, default=10, help="repetitions run on both devices")
    parser.add_argument("--timed", type=int, default=500, help="repetitions run for the time")
    parser.add_argument("--models", type=int, default=len(GRID["models"]), help="how many of them")
    options = parser.parse_args()
    if not 1 <= options.checked <= options.timed or options.models < 1:
        parser.error("--checked and --models must be at least 1, and --timed at least --checked")
    device = f"--device {options.device}" + (f" --slots {options.slots}" if options.slots else "")
    grid = {"models": GRID["models"][: options.models], "correlations": GRID["correlations"][1:2]}

    with scratch_command(options.folder) as ninn:
        write_job(ninn.folder / "job.toml", FULL_STUDY, synthetic=grid)

        def run(name, repetitions, more=""):
            arguments = f"--repetitions {repetitions} --workers {options.workers} {more}"
            seconds, _ = timed(ninn, f"run job.toml --out {name}.h5 {arguments}")
            show(f"{name} run, with start-up", f"{seconds:.0f} s")
            return ninn.folder / f"{name}.h5"

        first, ordinary = run("First", options.checked, device), run("CPU", options.checked)
        long = run("Timed", options.timed, device)
        agree = check_agreement(read_results(first), read_results(ordinary))
        before, after = read(first, RESULTS), read(long, RESULTS)
        same = all(
            before[name].tobytes() == after[name][..., : options.checked].tobytes()
            for name in RESULTS
        )
        (record,) = runs(long)

    rate = record["trials"] / record["seconds"]
    print("\n" + ", ".join(f"{name} {value}" for name, value in record["environment"].items()))
    show("Errors and steps agree with the CPU's", "yes" if agree else "NO")
    show("A trial has the same bits in both runs", "yes" if same else "NO")
    show("Workers that feed the trainers", record["workers"])
    show("Ranks that only train", options.workers - record["workers"])
    show("Trials a second", f"{rate:,.1f}")
    show("The full study on this node", f"{STUDY_TRIALS / rate / 3600:.2f} hours")
    raise SystemExit(0 if agree and same else 1)


if __name__ == "__main__":
    main()
