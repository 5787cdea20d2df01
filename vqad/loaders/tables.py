"""Tables of text, as editors and spreadsheets save them."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vqad.errors import InputError
from vqad.support.files import read_text

_NUMBER = re.compile(r"('|point-)?\(?[-+−]?(\d|[.,]\d|nan|inf)[-+−\d.,eij ()naf]*(qasm)?", re.I)
_COMMENT = re.compile(r"\s*#(?!DIV/0!|N/A|VALUE!|REF!|NUM!|NAME\?)")


@dataclass(frozen=True)
class Table:
    """Cells as text, with each row's line in the file. `header` is empty if there is none."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    decimal_comma: bool

    def numbers(self, column: int) -> np.ndarray:
        """Real if they all are, or else complex."""
        values = np.empty(len(self.rows), complex)
        for k, row in enumerate(self.rows):
            text = row[column].replace("−", "-").replace(" ", "").lower()
            text = re.sub(r"i(?=\)?$)", "j", text.replace(",", ".") if self.decimal_comma else text)
            try:
                values[k] = complex(text)
            except ValueError:
                raise self.error(k, f"{row[column][:40]!r} is not a number") from None
        return values if values.imag.any() else values.real

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}.")


def read_table(path: Path, what: str) -> Table:
    """Cells lie between tabs, semicolons, commas or else spaces. Empty rows and columns, comments
    and a title are passed over. The last row of words before the numbers is the header."""
    lines = [
        (k, line) for k, line in enumerate(read_text(path, what).splitlines(), 1) if line.strip()
    ]
    sample = [line.strip(" ") for _, line in lines if not line.lstrip().startswith("#")][-50:]
    marks = (mark for mark in "\t;," if 2 * sum(mark in line for line in sample) > len(sample))
    mark = next(marks, None)

    def cells(line: str) -> list[str]:
        line = _COMMENT.sub("", line.lstrip(" "), 1) if _COMMENT.match(line) else line.lstrip(" ")
        try:
            parts = (
                next(csv.reader([line], delimiter=mark, skipinitialspace=True))
                if mark
                else line.split()
            )
        except csv.Error as error:
            raise InputError(f"{path} is not a table: {error}.") from None
        return [part.strip() for part in parts]

    rows = [(k, bool(_COMMENT.match(line)), row) for k, line in lines if any(row := cells(line))]
    numeric = [not comment and any(map(_is_number, row)) for _, comment, row in rows]
    filled = Counter(
        sum(map(bool, row[2])) for row, good in zip(rows, numeric, strict=True) if good
    )
    if not filled:
        raise InputError(f"The {what} {path} holds no rows of numbers.")
    usual = filled.most_common(1)[0][0]

    def is_data(k: int) -> bool:
        """A title may hold a number too, but no full row of words comes before it."""
        full = sum(map(_is_number, rows[k][2])) * 2 > usual
        wordy = not numeric[k + 1] and not rows[k + 1][1] if k + 1 < len(rows) else False
        headed = k > 0 and sum(map(bool, rows[k - 1][2])) >= usual
        return numeric[k] and (full or headed or not wordy)

    first = next(filter(is_data, range(len(rows))), numeric.index(True))
    body = [(k, row) for k, comment, row in rows[first:] if not comment]
    # A column of notes, or an empty one, is no data.
    used = sorted({c for _, row in body for c, cell in enumerate(row) if _is_number(cell)})

    def picked(row: list[str]) -> list[str]:
        return [row[c] if c < len(row) else "" for c in used]

    header = picked(rows[first - 1][2]) if first else []
    is_header = sum(map(bool, header)) >= max(1, len(used) - 1)
    table, numbers = [picked(row) for _, row in body], [k for k, _ in body]
    return Table(path, header if is_header else [], table, numbers, mark in (";", "\t"))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def read_parameters(path: Path) -> dict[str, np.ndarray]:
    """The named columns of a parameter table. A first one that has no name numbers the rows."""
    table = read_table(path, "parameter table")
    names = [name for name in table.header if name]
    if not names or len(set(names)) < len(names):
        raise InputError(f"{path} needs a header that gives each parameter its own name.")
    columns = {name: table.numbers(k) for k, name in enumerate(table.header) if name}
    for name, values in columns.items():
        if (bad := np.flatnonzero(~np.isfinite(values) | (values.imag != 0))).size:
            raise table.error(bad[0], f"{name} is not a finite real number")
    return columns
