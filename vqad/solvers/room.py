"""The disk space that solved states may take."""

import shutil
import tempfile
from pathlib import Path

from vqad.errors import InputError

CACHE_GB = 32.0


def require_room(size: float, cache: Path | None, cache_gb: float) -> None:
    """Refuse states of `size` bytes that would pass the cap or fill the disk."""
    place = Path(tempfile.gettempdir()) if cache is None else cache.absolute()
    kept = sum(path.stat().st_size for path in cache.glob("*-*/*.np[yz]")) if cache else 0
    free = (shutil.disk_usage(next(filter(Path.exists, [place, *place.parents]))).free + kept) / 1e9
    if (needed := size / 1e9) > min(cache_gb, free):
        limit = f"cache_gb is {cache_gb:g}" if cache_gb < free else f"only {free:.1f} GB is free"
        raise InputError(
            f"The states need about {needed:.3g} GB of disk in {place}, but {limit}. "
            "Coarsen the grid, or allow more room."
        )
