"""A header and the rows under it, each cell to be had as text or as a number."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ninn_mpi.arrays import Floats
from ninn_mpi.data.formats.cells import Cells
from ninn_mpi.data.formats.limits import check_shape
from ninn_mpi.data.formats.notation import INFINITE, TEXT, Notation, find_notation
from ninn_mpi.errors import UserError

_MOST_MARGIN = 64
_CELLS_AT_ONCE = 2**20


class Grid:
    def __init__(self, header: list[str], body: Cells, notation: Notation | None = None) -> None:
        check_shape(body.path, len(body), len(header))
        self.path, self.header, self.body = body.path, header, body
        self.notation = notation or find_notation(body)
        self.numbers = np.empty((len(body), len(header)))  # with the marks TEXT and INFINITE
        self._parse()

    def row(self, index: int) -> list[str]:
        cells, width = self.body.row(index), len(self.header)
        if len(cells) < width or any(cells[width:]):
            raise UserError(
                f"{self.body.where(index)} has {len(cells)} cells where the table has {width} "
                "columns. Give every row one cell for each heading, with NA for a missing value."
            )
        return cells[:width]

    def column(self, index: int) -> list[str]:
        body = self.body
        if index < _MOST_MARGIN:
            start = _first_cells(body.separator, body.quote, index + 1)
            found = (start.match(row) for row in body.rows)
            return [
                (body.split(match[0]) if match else self.row(row))[index]
                for row, match in enumerate(found)
            ]
        return [self._far_cell(row, index) for row in range(len(body))]

    def block(self, rows: Sequence[int], columns: Sequence[int], transpose: bool) -> Floats:
        """The numbers where these ascending rows and columns cross. This uses up `numbers`.

        They are moved together in place, so that no second copy exists beside the text.
        """
        shape = len(rows), len(columns)
        values = self.numbers.reshape(-1)[: math.prod(shape)].reshape(shape)
        wanted, step = np.array(columns, int), 1 + _CELLS_AT_ONCE // max(1, len(self.header))
        for start in range(0, len(rows), step):
            part = self.numbers[list(rows[start : start + step])].take(wanted, axis=1)
            if np.isinf(part).any():
                row, column = np.argwhere(np.isinf(part))[0]
                raise self._bad_cell(rows[start + row], columns[column])
            values[start : start + step] = part
        del self.numbers
        return values.T if transpose else values

    def _far_cell(self, row: int, column: int) -> str:
        text, body = self.body.rows[row], self.body
        from_end = len(self.header) - column
        if body.separator != " " and text.count(body.separator) == len(self.header) - 1:
            return body.split(text.rsplit(body.separator, from_end)[1] or " ")[0]
        return self.row(row)[column]

    def _bad_cell(self, row: int, column: int) -> UserError:
        cell = self.row(row)[column]
        if self.notation.number(cell) == INFINITE:
            problem = "is infinite. Write NA, or add a constant before taking logarithms"
        elif re.fullmatch(r"[-+\d.,' ]*\d[,.' ]\d+", cell):
            problem = (
                "may have a decimal mark or a thousands separator. "
                "Write every number with a decimal point and no separators"
            )
        else:
            problem = (
                "is not a number. Correct it, write NA if the value is missing, "
                "or remove its row or column if that is not data"
            )
        return UserError(
            f"{self.body.where(row)}, column {self.header[column] or column + 1!r}: "
            f"{cell[:60]!r} {problem}."
        )

    def _parse(self) -> None:
        """Text is mostly in the margins; each row that is read cell by cell shows how wide."""
        number, width = lru_cache(2**12)(self.notation.number), len(self.header)
        left, right, padding = 0, 0, ""
        for index, text in enumerate(self.body.rows):
            if parts := self._quick_parts(text.removesuffix(padding), left, right):
                head, middle, tail = parts
                self.numbers[index, left : width - right] = middle
                self.numbers[index, :left] = list(map(number, head))
                self.numbers[index, width - right :] = list(map(number, tail))
                continue
            self.numbers[index] = list(map(number, self.row(index)))
            padding = self.body.separator * (len(self.body.split(text)) - width)
            if self.numbers[index, width // 2] == TEXT:  # a row of words says nothing of margins
                continue
            texts = np.flatnonzero(self.numbers[index] == TEXT)
            margin = min(_MOST_MARGIN, width // 2)
            left = int(texts[texts < margin].max(initial=left - 1)) + 1
            right = width - int(texts[texts >= width - margin].min(initial=width - right))

    def _quick_parts(
        self, text: str, left: int, right: int
    ) -> tuple[list[str], list[float | None], list[str]] | None:
        body, width = self.body, len(self.header)
        start = _first_cells(body.separator, body.quote, left).match(text)
        if not start:
            return None
        middle, *tail = text[start.end() :].rsplit(body.separator, right)
        if len(tail) != right or any(cell.count(body.quote) % 2 for cell in tail):
            return None
        numbers = self.notation.run_of_numbers(middle, body.separator)
        head = body.split(start[0])[:-1] if left else []
        tail = body.split(body.separator.join(tail) or " ") if right else []
        if numbers is None or (len(head), len(numbers), len(tail)) != (
            left,
            width - left - right,
            right,
        ):
            return None
        return head, numbers, tail


@lru_cache
def _first_cells(separator: str, quote: str, count: int) -> re.Pattern[str]:
    """Matches the first cells of a row with their separators, if their quoting is plain."""
    part = re.escape(separator)
    plain = f"[^{part}{quote}]" + ("+" if separator == " " else "*")
    return re.compile(f"(?:(?:(?:{quote}[^{quote}]*{quote})++|{plain}){part}){{{count}}}")
