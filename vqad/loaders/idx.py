"""MNIST's file format."""

import gzip
import math
import zlib
from pathlib import Path

import numpy as np

from vqad.errors import InputError


def read_idx(path: Path, count: int) -> np.ndarray:
    """The first `count` entries of a file of bytes, which is compressed if it ends in .gz."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            magic = file.read(4)
            if magic[:3] != b"\0\0\x08" or magic[3:] not in (b"\1", b"\2", b"\3"):
                raise InputError(f"{path} is not an MNIST-format (IDX) file of bytes.")
            total, *shape = np.frombuffer(file.read(4 * magic[3]), ">u4").tolist()
            shape = [min(total, count), *shape]
            return np.frombuffer(file.read(min(math.prod(shape), 2**30)), np.uint8).reshape(shape)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or cut short"
        raise InputError(f"Cannot read {path}: {cause}.") from None
