"""The time of `ninn compare` with its defaults, on 100 samples x 20,000 genes."""

import os

import numpy as np

from tests.benchmarks.measuring import argument_parser, cache_in, scratch_command, show, timed
from tests.simulated import write_data


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--classes", type=int, default=2)
    parser.add_argument("--counts", action="store_true")
    given = parser.parse_args()
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(100, 20_000)), np.arange(100) % given.classes
    values[:, :50] += rng.normal(0, 0.5, (given.classes, 50))[labels]
    if given.counts:
        values = rng.poisson(rng.lognormal(4, 2, 20_000) * np.exp(0.3 * values))
    with scratch_command(given.folder) as ninn:
        write_data(ninn.folder, values, labels)
        command = f"compare values.csv --labels labels.csv --workers {given.workers}"
        seconds, _ = timed(ninn, command, env=cache_in(ninn, "cold"))
    show("Wall time, with a cold compilation cache", f"{seconds:.1f} s")
    show("Processor time", f"{os.times().children_user + os.times().children_system:.1f} s")


if __name__ == "__main__":
    main()
