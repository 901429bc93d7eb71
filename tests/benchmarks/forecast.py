"""`ninn plan` against the wall time of the run that it forecasts.

A first plan sizes the run, and warms the compilation cache. A second is the forecast.
"""

from pathlib import Path

from tests.benchmarks.measuring import argument_parser, planned, scratch_command, show, timed

SIZING_REPETITIONS = 10_000


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="the run's length (10)")
    parser.add_argument("--job", default="full_study", help="a file or a shipped job (full_study)")
    parser.add_argument("--workers", type=int, default=1, help="at most one for each core (1)")
    parser.add_argument("--calibrate", help="passed to ninn plan (default: its own)")
    options = parser.parse_args()
    job = f"'{Path(options.job).absolute()}'" if Path(options.job).is_file() else options.job
    job += f" --workers {options.workers}"
    calibrate = f"--calibrate {options.calibrate}" if options.calibrate else ""

    with scratch_command(options.folder) as ninn:
        sizing = planned(ninn, f"{job} --repetitions {SIZING_REPETITIONS} {calibrate}")
        each = sizing.core_seconds / SIZING_REPETITIONS / options.workers
        repetitions = max(round(60 * options.minutes / each), 1)
        job += f" --repetitions {repetitions}"
        show("Job", job)
        forecast = planned(ninn, f"{job} {calibrate}").wall_seconds
        show("Forecast", f"{forecast} s")
        seconds, _ = timed(ninn, f"run {job} --out cube.h5")
        show("Run", f"{seconds:.1f} s")
        show("Error of the forecast", f"{forecast / seconds - 1:+.1%}")


if __name__ == "__main__":
    main()
