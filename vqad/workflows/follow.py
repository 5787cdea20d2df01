"""The verbs `status`, `fetch` and `cancel`, for scans on IBM's devices.

A scan lives at a path such as scans/cut: its ledger in scans/cut.jobs/, its results in
scans/cut.nc.
"""

import os
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from vqad.errors import InputError
from vqad.hardware import backends
from vqad.hardware.ibm import Service
from vqad.hardware.ledger import Ledger
from vqad.shots.adaptive import ROUNDS
from vqad.support import netcdf
from vqad.support.files import locked
from vqad.workflows.assembly import assembled

POLL = 10.0
Place = str | os.PathLike[str]


def status(path: Place) -> dict[str, Any]:
    """The state of a submitted scan's jobs, and how many points have been measured."""
    return described(updated(path))


def fetch(path: Place, *, wait: bool = False) -> xr.Dataset | None:
    """The scan so far, also written to `path`.nc; None if no job has finished yet.

    Points that no job has measured are NaN. With `wait`, stay until the jobs have ended.
    """
    ledger = updated(path, wait=wait)
    return netcdf.read(ledger.folder.with_suffix(".nc"), "scan") if ledger.batches() else None


def cancel(path: Place) -> dict[str, Any]:
    """Cancel a scan's unfinished jobs, and return its status. Finished points stay usable."""
    return described(updated(path, stop=True))


def jobs_folder(path: Place) -> Path:
    return Path(os.fspath(path).removesuffix(".nc").removesuffix(".jobs") + ".jobs")


def held(folder: Path) -> AbstractContextManager[None]:
    """The scan's lock. Nobody keeps it while waiting for jobs, so it is worth a short wait."""
    return locked(folder.with_name(f".{folder.name}.lock"), f"the scan {folder.stem}", wait=60)


def updated(
    path: Place, service: Service | None = None, *, wait: bool = False, stop: bool = False
) -> Ledger:
    """The ledger, brought up to date, with the scan's results written."""
    folder = jobs_folder(path)
    if not (folder / "ledger.json").exists():
        raise InputError(f"No scan has been submitted as {path}.")
    while True:
        with held(folder):
            ledger = Ledger.open(folder)
            if ledger.unsettled():
                service = service or Service(backends.resolve(ledger.book.backend))
                ledger.update(service, cancel=stop)
            if not (wait and ledger.in_flight()):
                collect(ledger)
                return ledger
        time.sleep(POLL)


def collect(ledger: Ledger) -> None:
    """Write the results from all the counts that have come back."""
    if batches := ledger.batches():
        result = assembled(netcdf.read(ledger.folder / "design.nc", "scan"), batches)
        if name := result.attrs.pop("reference"):
            result = result.expand_dims(reference=[name])
        path = ledger.folder.with_suffix(".nc")
        with suppress(InputError):  # the stored file may have gained phase labels
            if np.array_equal(netcdf.read(path, "scan")["counts"], result["counts"]):
                return
        netcdf.write(result, path, "scan")


def described(ledger: Ledger) -> dict[str, Any]:
    book = ledger.book
    done = {point for job in book.jobs if job.state == "DONE" for point in job.points}
    unsent = int(np.count_nonzero(ledger.missing()))
    state = "running" if ledger.in_flight() else "incomplete" if unsent else "complete"
    if state == "complete" and book.adaptive and len(book.rounds) < ROUNDS:
        state = "ready for the next round"
    keys = {"tag", "ids", "state", "reason", "round", "seconds"}
    return {
        "backend": book.backend,
        "state": state,
        "points": len(book.full),
        "measured": len(done),
        "unsent": unsent,
        "jobs": [job.model_dump(include=keys) | {"points": len(job.points)} for job in book.jobs],
    }
