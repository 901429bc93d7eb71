"""The lines of a text file, which may be gzipped."""

import gzip
import io
import zlib
from pathlib import Path

import numpy as np

from ninn_mpi.data.formats import limits
from ninn_mpi.errors import UserError


def read_lines(path: Path) -> list[str]:
    limits.check_limit(path, path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes of text")
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            _check_size(path, file)
            file.seek(0)
            with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
                return [line.rstrip("\n") for line in text]
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as an .xlsx workbook; "
            "a gzipped file's name must end in .gz."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(
            f"{path} is not a whole gzip file ({error}). "
            "Fetch it again or, if it is plain text, take .gz off its name."
        ) from error


def _check_size(path: Path, file: io.BufferedIOBase) -> None:
    """A pass that keeps nothing, so that a file past a limit costs no memory."""
    size = unbroken = 0
    line_ends, separators = np.zeros(2, int), np.zeros(4, int)
    while chunk := file.read(2**18):
        codes = np.frombuffer(chunk, np.uint8)
        ends = [np.count_nonzero(codes == code) for code in b"\n\r"]
        line_ends += ends
        separators += [np.count_nonzero(codes == code) for code in b"\t,; "]
        size += len(chunk)
        unbroken = 0 if any(ends) else unbroken + len(chunk)
        limits.check_limit(path, size, limits.MAX_TEXT_BYTES, "bytes of text")
        limits.check_limit(path, unbroken, limits.MAX_LINE_BYTES, "bytes in a line")
        limits.check_limit(path, line_ends.max(), limits.MAX_SIDE, "lines")
        limits.check_limit(path, separators.max(), limits.MAX_CELLS, "cells")
