"""The lines of a text file, which may be gzipped."""

import gzip
import io
import mmap
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ninn_mpi.data.formats import limits
from ninn_mpi.errors import UserError

_LF, _CR = b"\n\r"


class Lines(Sequence[str]):
    """Decoded on demand from one buffer: the memory of many strings is not given back."""

    def __init__(self, path: Path, content: memoryview, bounds: list[int]) -> None:
        self._path, self._content, self._bounds = path, content, bounds

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, index: int) -> str:  # type: ignore[override]
        line = self._content[self._bounds[index] : self._bounds[index + 1]]
        try:
            return str(line, "utf-8" if index else "utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError as error:
            raise UserError(
                f"{self._path}, line {index + 1}, is not UTF-8 text. Save the file as 'CSV UTF-8' "
                "or as an .xlsx workbook; a gzipped file's name must end in .gz."
            ) from error


def read_lines(path: Path) -> Lines:
    limits.check_limit(path, path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes of text")
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            bounds = _line_bounds(path, file)
            if isinstance(file, io.BufferedReader) and bounds[-1]:
                # Mapped, the text is shared by all workers on a node.
                content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            else:
                file.seek(0)
                content = np.zeros(bounds[-1], np.uint8).data
                for start in range(0, len(content), 2**20):  # gzip copies all that it is asked for
                    file.readinto(content[start : start + 2**20])
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(
            f"{path} is not a whole gzip file ({error}). "
            "Fetch it again or, if it is plain text, take .gz off its name."
        ) from error
    return Lines(path, content, bounds)


def _line_bounds(path: Path, file: gzip.GzipFile | io.BufferedReader) -> list[int]:
    """A pass that keeps no text, so that a file past a limit costs little memory."""
    bounds = [np.zeros(1, int)]
    size = lines = 0
    separators = np.zeros(4, int)
    while chunk := file.read(2**18):
        codes = np.frombuffer(chunk, np.uint8)
        is_end = codes == _LF
        if _CR in chunk:
            following = np.frombuffer(chunk[1:] + file.peek(1)[:1].ljust(1), np.uint8)
            is_end |= (codes == _CR) & (following != _LF)
        if len(ends := np.flatnonzero(is_end)):
            bounds.append(size + 1 + ends)
        separators += [code in chunk and np.count_nonzero(codes == code) for code in b"\t,; "]
        size, lines = size + len(chunk), lines + len(ends)
        limits.check_limit(path, size, limits.MAX_TEXT_BYTES, "bytes of text")
        limits.check_limit(path, size - bounds[-1][-1], limits.MAX_LINE_BYTES, "bytes in a line")
        limits.check_limit(path, lines, limits.MAX_SIDE, "lines")
        limits.check_limit(path, separators.max(), limits.MAX_CELLS, "cells")
    return [*np.concatenate(bounds).tolist(), size]
