"""The `vqad` command. It only calls the library, and imports that only when a command runs."""

import atexit
import gc
import io
import sys

from vqad.cli import commands, data, phases, shots  # noqa: F401  (each adds its commands)
from vqad.cli.common import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # run files are UTF-8 wherever they are piped
    # The libraries make millions of lasting objects as they load. Sweeping those again and again,
    # and once more at exit, would take a quarter of a small run.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    app(prog_name="vqad")
