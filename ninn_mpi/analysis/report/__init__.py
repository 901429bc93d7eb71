"""Turns cubes into one page, with its figures and tables as files."""

from ninn_mpi.analysis.report.page import write_report

__all__ = ["write_report"]
