"""The command that writes a report."""

from pathlib import Path

import click

from ninn_mpi.cli import options


@click.command()
@click.argument("paths", metavar="CUBE...", nargs=-1, required=True, type=options.PATH)
@click.option("--out", required=True, type=options.PATH, metavar="DIR", help="The report's folder.")
def report(paths: tuple[Path, ...], out: Path) -> None:
    """Write one HTML page, with its figures and tables as files."""
    from ninn_mpi.cluster.environment import configure_process

    configure_process()
    from ninn_mpi.analysis.report import write_report

    click.echo(write_report(paths, out))
