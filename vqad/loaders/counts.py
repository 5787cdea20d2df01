"""Counts of the trash bitstrings, as other tools save them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vqad.errors import InputError, unknown
from vqad.loaders.tables import read_table
from vqad.support.files import read_text

COLUMNS = (
    ("point", "circuit", "file"),
    ("outcome", "bitstring", "bits"),
    ("count", "counts", "shots"),
)

Entry = tuple[str, Any, Any, Any]
"""Where it stands in the source, then its point, outcome and count as given."""


def read_counts(source: Any, points: int, bits: int, bit_order: str) -> np.ndarray:
    """Counts (points, outcomes), with the first trash qubit as the most significant bit."""
    if bit_order not in ("big", "little"):
        raise unknown("bit order", str(bit_order), ["big", "little"])
    counts, seen = np.zeros((points, 2**bits), np.int64), set()
    for where, point, outcome, count in _entries(source, points):
        number = re.fullmatch(r"(?:point-)?(\d{1,9})(?:\.0|\.qasm)?", _plain(point), re.IGNORECASE)
        if not number or int(number[1]) >= points:
            raise InputError(f"{where}: {str(point)[:40]!r} is not a point from 0 to {points - 1}.")
        # Spreadsheets drop leading zeros.
        text = str(outcome).strip("' ").replace(" ", "").zfill(bits if str(outcome).strip() else 0)
        if not re.fullmatch(f"[01]{{{bits}}}", text):
            raise InputError(f"{where}: {text[:40]!r} is not a string of {bits} trash bits.")
        if not (whole := re.fullmatch(r"(\d{1,12})(\.00?)?", _plain(count))):
            raise InputError(f"{where}: {str(count)[:40]!r} is not a whole number of shots.")
        cell = int(number[1]), int(text[:: 1 if bit_order == "big" else -1], 2)
        if cell in seen:
            raise InputError(f"{where}: point {cell[0]} lists the outcome {text} twice.")
        seen.add(cell)
        counts[cell] = int(whole[1])
    if not counts.any():
        raise InputError("There are no counts.")
    return counts


def _plain(number: Any) -> str:
    """With any exponent written out."""
    text = str(number).strip()
    return str(float(text)) if re.fullmatch(r"\d+(\.\d+)?[eE][+-]?\d{1,2}", text) else text


def _entries(source: Any, points: int) -> Iterator[Entry]:
    name = str(source) if isinstance(source, Path) else "The counts"
    if isinstance(source, Path) and source.suffix.lower() != ".json":
        yield from _rows(source)
        return
    if isinstance(source, Path):
        try:
            source = json.loads(read_text(source, "counts"), object_pairs_hook=_once_each)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not valid JSON: {error}.") from None
    if isinstance(source, list | tuple):
        if len(source) != points:
            raise InputError(
                f"{name}: a list needs all {points} points, not {len(source)}. For fewer, give "
                "each by its number."
            )
        source = dict(enumerate(source))
    if not isinstance(source, Mapping) or not all(isinstance(v, Mapping) for v in source.values()):
        raise InputError(
            f'{name} must give each point its counts, as in [{{"00": 91, "01": 9}}, …].'
        )
    for point, found in source.items():
        yield from ((f"{name}, point {point}", point, key, n) for key, n in found.items())


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"the key {repeated[0]!r} appears twice")
    return dict(pairs)


def _rows(path: Path) -> Iterator[Entry]:
    table = read_table(path, "counts")
    header = [name.lower() for name in table.header]
    places = [next((k for k, name in enumerate(header) if name in names), -1) for names in COLUMNS]
    if min(places) < 0:
        raise InputError(f"{path} needs the header point, outcome, count, and no cells beyond it.")
    for line, row in zip(table.lines, table.rows, strict=True):
        yield f"{path}, line {line}", row[places[0]], row[places[1]], row[places[2]]
