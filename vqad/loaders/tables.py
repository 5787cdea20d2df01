"""Tables of text, as editors and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vqad.errors import InputError
from vqad.support.files import read_text

_NUMBER = re.compile(r"('|point-)?\(?[-+−]?(\d|[.,]\d|nan|inf)[-+−\d.,eij ()naf]*(qasm)?", re.I)
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_DECIMAL = re.compile(r"-?\d+,\d+(e[-+]?\d+)?", re.I)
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
            if _GROUPED.fullmatch(text) and not self.decimal_comma:
                raise self.error(
                    k, f"the comma in {text} may mark decimals or thousands; use a point"
                )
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
    and a title are passed over. The header is the row of names before the numbers."""
    lines = [
        (k, line) for k, line in enumerate(read_text(path, what).splitlines(), 1) if line.strip()
    ]
    sample = [line.strip(" ") for _, line in lines if not line.lstrip().startswith("#")][-50:]
    marks = (mark for mark in "\t;," if 2 * sum(mark in line for line in sample) > len(sample))
    mark = next(marks, None)
    words = [line for line in sample if not _is_number(line)]
    pointless = not any("." in line for line in sample if _is_number(line))
    if mark == "," and pointless and words and "," not in words[-1]:
        mark = ";"  # one column, with decimal commas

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
    if not any(numeric):
        raise InputError(f"The {what} {path} holds no rows of numbers.")

    def is_data(k: int) -> bool:
        """A title may hold a number too, but a header follows it; and a header may be 0, 1, 2, …"""
        row = rows[k][2]
        wordy = k + 1 < len(rows) and not numeric[k + 1] and not rows[k + 1][1]
        wordy = wordy and not all(map(_is_number, filter(None, row)))
        return numeric[k] and not wordy and row != ["", *map(str, range(max(2, len(row) - 1)))]

    first = next(filter(is_data, range(len(rows))), numeric.index(True))
    body = [(k, row) for k, comment, row in rows[first:] if not comment]
    # A column of notes, or an empty one, is no data.
    used = sorted({c for _, row in body for c, cell in enumerate(row) if _is_number(cell)})

    def picked(row: list[str]) -> list[str]:
        return [row[c] if c < len(row) else "" for c in used]

    def fits(row: list[str]) -> bool:
        return all(picked(row)[1:]) and len(row) > used[-1] and any(picked(row))

    heads = [(k, comment, picked(row)) for k, comment, row in rows[:first] if fits(row)]
    heads = [head for head in heads if not head[1]] or heads[-1:]
    names = [k for k, _, row in heads if all(cell.isidentifier() for cell in row if cell)]
    if len(names) > 1 and len(used) > 1:
        raise InputError(
            f"{path}: lines {names[-2]} and {names[-1]} both look like a header. Keep one."
        )
    header = next((row for k, _, row in reversed(heads) if k in names or not names), [])
    table, numbers = [picked(row) for _, row in body], [k for k, _ in body]
    commas = (cell for row in table for cell in row if _DECIMAL.fullmatch(cell))
    decimal = mark == ";" or not all(map(_GROUPED.fullmatch, commas))
    return Table(path, header, table, numbers, decimal)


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
