"""Solved states on disk, so that memory stays flat and an interrupted solve resumes."""

import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vqad.errors import InputError, VqadError
from vqad.solvers.exact.basis import Sector
from vqad.solvers.exact.search import Found
from vqad.solvers.frames import Frame
from vqad.support.files import atomic, temporary_folder

CACHE_GB = 32.0


def require_room(size: float, cache: Path | None, cache_gb: float) -> None:
    """Refuse states of `size` bytes that would pass the cap or fill the disk."""
    place = Path(tempfile.gettempdir()) if cache is None else cache.absolute()
    kept = sum(path.stat().st_size for path in cache.glob("states-*/*")) if cache else 0
    free = (shutil.disk_usage(next(filter(Path.exists, [place, *place.parents]))).free + kept) / 1e9
    if (needed := size / 1e9) > min(cache_gb, free):
        limit = f"cache_gb is {cache_gb:g}" if cache_gb < free else f"only {free:.1f} GB is free"
        raise InputError(
            f"The states need about {needed:.3g} GB of disk in {place}, but {limit}. "
            "Coarsen the grid, or allow more room."
        )


class Store:
    """Numbered files of vectors in sector coordinates. Rows are numbered through all files."""

    def __init__(self, folder: Path | None, sectors: Sequence[Sector], frame: Frame) -> None:
        folder = folder or temporary_folder(self)
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.sectors, self.frame = folder, sectors, frame
        self.files: list[str] = []
        self.starts = [0]
        self.sector = np.empty(0, int)

    def write(self, name: str, vectors: Sequence[np.ndarray], found: Found | None = None) -> None:
        dtype = np.result_type(*{vector.dtype for vector in vectors})
        width = max(map(len, vectors))
        header = {"descr": dtype.str, "fortran_order": False, "shape": (len(vectors), width)}
        with atomic(self.folder / f"{name}.npy") as partial, partial.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for vector in vectors:
                row = np.zeros(width, dtype)
                row[: len(vector)] = vector
                file.write(row.data)
        if found is not None:
            with atomic(self.folder / f"{name}.npz") as partial:
                np.savez(partial, allow_pickle=False, **vars(found))

    def finished(self, name: str) -> Found | None:
        """What an earlier solve found for this tile, if its files are whole."""
        try:
            with (self.folder / f"{name}.npz").open("rb") as file:
                found = Found(**np.load(file))
            return found if len(self._open(name)) == len(found.point) else None
        except (OSError, TypeError, ValueError, EOFError, zipfile.BadZipFile):
            return None

    def register(self, names: Sequence[str], sectors: Sequence[np.ndarray]) -> np.ndarray:
        """Give the rows of these files, which lie in these sectors, the next numbers."""
        first = self.starts[-1]
        self.files += names
        self.starts += list(first + np.cumsum([len(rows) for rows in sectors]))
        self.sector = np.concatenate([self.sector, *sectors])
        return np.arange(first, self.starts[-1])

    def load(self, rows: np.ndarray) -> np.ndarray:
        """These rows as full state vectors. Their overall phases are arbitrary."""
        return self.frame.leave(self.in_frame(rows))

    def in_frame(self, rows: np.ndarray) -> np.ndarray:
        """The same in the solver's frame."""
        file = np.searchsorted(self.starts, rows, side="right") - 1
        parts = []
        for f, s in set(zip(file.tolist(), self.sector[rows].tolist(), strict=True)):
            chosen = (file == f) & (self.sector[rows] == s)
            try:
                stored = self._open(self.files[f])
            except (OSError, ValueError) as error:
                raise VqadError(f"The cache changed while in use ({error}). Solve again.") from None
            vectors = stored[rows[chosen] - self.starts[f]]
            parts.append(
                (chosen, self.sectors[s].lift(vectors if vectors.imag.any() else vectors.real))
            )
        if len(parts) == 1:
            return parts[0][1]
        dtype = np.result_type(*(part.dtype for _, part in parts))
        full = np.empty((len(rows), parts[0][1].shape[1]), dtype)
        for chosen, part in parts:
            full[chosen] = part
        return full

    def _open(self, name: str) -> np.ndarray:
        return np.load(self.folder / f"{name}.npy", mmap_mode="r")
