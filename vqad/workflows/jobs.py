"""The verbs `submit`, `status`, `fetch` and `cancel`, for IBM's devices.

A scan lives at a path such as scans/cut: its ledger in scans/cut.jobs/, its results in
scans/cut.nc.
"""

import math
import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from vqad.autoencoder.encoder import Encoder
from vqad.errors import InputError
from vqad.hardware import backends
from vqad.hardware.ibm import Service
from vqad.hardware.ledger import LOST, Book, Ledger
from vqad.hardware.runners import Runner
from vqad.shots.adaptive import ROUNDS
from vqad.shots.orders import Order
from vqad.states import States
from vqad.support import netcdf
from vqad.support.files import fingerprint, locked
from vqad.workflows import measured
from vqad.workflows.references import listed
from vqad.workflows.setup import Mitigation, PreparationChoice, confirm, set_up

POLL = 10.0
Place = str | os.PathLike[str]


def submit(
    encoder: Encoder | dict[str, Encoder],
    states: States,
    path: Place,
    *,
    backend: Any,
    shots: Any = None,
    error: float | None = None,
    adaptive: bool = False,
    seconds: float | None = None,
    mitigation: Mitigation = "default",
    preparation: PreparationChoice = None,
    yes: bool = False,
    dry_run: bool = False,
    wait: bool = False,
) -> dict[str, Any]:
    """Send a scan to an IBM device, after showing its QPU time and asking.

    It is safe to repeat: the same call sends only what no job has brought or may yet bring,
    or an adaptive scan's next round. The options are those of `scan`, and:

    Args:
        path: where the scan lives, to give to `status`, `fetch` and `cancel`.
        backend: a name such as "ibm_fez", for your saved account, or an IBMBackend.
        yes: do not ask. dry_run: only work out the cost.
        wait: stay until the jobs, and all of an adaptive scan's rounds, have ended.

    Returns:
        The scan's `status`, with the `quote` for what this call sent or would send.
    """
    measured.check_request(shots, error, adaptive, seconds)
    device, folder = backends.resolve(backend), _folder(path)
    if device.kind != "ibm":
        raise InputError(f"{device.name} is not an IBM device. vqad.scan runs it at once.")
    one, *others = listed(encoder, states)
    if others:
        raise InputError("A real device takes one encoder at a time. Choose a reference.")
    name = next(iter(encoder)) if isinstance(encoder, dict) else None
    asked = shots["shots"] if isinstance(shots, xr.Dataset) else shots
    model = states.model and states.model.signature(states.grid.point(len(states) // 2))
    request = fingerprint(
        [device.name, device.mitigation(mitigation), error, adaptive, seconds, model],
        np.asarray(measured.SHOTS if asked is None else asked, float),
        {axis: values.tolist() for axis, values in states.grid.axes.items()},
        one.to_qasm(),
    )
    service = Service(device)
    with locked(folder.with_name(f".{folder.name}.lock"), f"the scan {path}"):
        ledger = Ledger.open(folder) if (folder / "ledger.json").exists() else None
        if ledger and ledger.book.request != request:
            raise InputError(
                f"The scan {path} was submitted with other settings. Use another name."
            )
        if ledger is None and _results(folder).exists():
            raise InputError(f"{_results(folder)} holds another scan. Use another name.")
        if ledger:
            ledger.update(service)
            if ledger.in_flight() and not (wait or ledger.missing().any()):
                return _status(ledger) | {"quote": None}
        runner, design = set_up(
            one, states, replace(device, handle=service.device), preparation, mitigation, adaptive
        )
        tariff = runner.tariff
        if ledger is None:
            full, calibration = measured.full_shots(runner, name, shots, error)
            book = Book(
                backend=device.name,
                request=request,
                adaptive=adaptive,
                folds=tariff.folds,
                calibration=0 if adaptive else calibration,
                seconds=float(measured.allowance(tariff, full, seconds)),
                full=full.tolist(),
                rounds=[],
                jobs=[],
            )
            ledger = Ledger(folder, book)
        quote = None
        while True:
            if orders := _next_orders(ledger, runner, design):
                quote = _quote(runner, design, orders, service.remaining_seconds())
                if dry_run:
                    break
                _approve(quote, yes)
                if not (folder / "ledger.json").exists():
                    netcdf.write(
                        design.assign_attrs(reference=name or ""), folder / "design.nc", "scan"
                    )
                    one.save(folder / "encoder.json")
                assert runner.program is not None
                for order in orders:
                    estimate = tariff.seconds(order)
                    ledger.send(service, runner.program, order, estimate, _cap(estimate))
                ledger.update(service)  # cancels at once any duplicate that a retry made
            if dry_run or not wait or not (orders or ledger.in_flight()):
                break
            _wait(ledger, service)
            if ledger.missing().any():  # a failure is for the user to look at, not to pay for again
                break
        _collect(ledger)
        return _status(ledger) | {"quote": quote}


def status(path: Place) -> dict[str, Any]:
    """The state of a submitted scan's jobs, and how many points have been measured."""
    return _status(_updated(path))


def fetch(path: Place, *, wait: bool = False) -> xr.Dataset | None:
    """The scan so far, also written to `path`.nc; None if no job has finished yet.

    Points that no job has measured are NaN. With `wait`, stay until the jobs have ended.
    """
    ledger = _updated(path, wait=wait)
    return netcdf.read(_results(ledger.folder), "scan") if ledger.batches() else None


def cancel(path: Place) -> dict[str, Any]:
    """Cancel a scan's unfinished jobs, and return its status. Finished points stay usable."""
    return _status(_updated(path, stop=True))


def _folder(path: Place) -> Path:
    return Path(os.fspath(path).removesuffix(".nc").removesuffix(".jobs") + ".jobs")


def _results(folder: Path) -> Path:
    return folder.with_suffix(".nc")


def _updated(path: Place, *, wait: bool = False, stop: bool = False) -> Ledger:
    folder = _folder(path)
    if not (folder / "ledger.json").exists():
        raise InputError(f"No scan has been submitted as {path}.")
    with locked(folder.with_name(f".{folder.name}.lock"), f"the scan {path}"):
        ledger = Ledger.open(folder)
        if ledger.unsettled():
            service = Service(backends.resolve(ledger.book.backend))
            ledger.update(service, cancel=stop)
            if wait:
                _wait(ledger, service)
        _collect(ledger)
    return ledger


def _wait(ledger: Ledger, service: Service) -> None:
    while ledger.in_flight():
        time.sleep(POLL)
        ledger.update(service)


def _collect(ledger: Ledger) -> None:
    if batches := ledger.batches():
        result = measured.assembled(netcdf.read(ledger.folder / "design.nc", "scan"), batches)
        if name := result.attrs.pop("reference"):
            result = result.expand_dims(reference=[name])
        netcdf.write(result, _results(ledger.folder), "scan")


def _next_orders(ledger: Ledger, runner: Runner, design: xr.Dataset) -> list[Order]:
    """What is missing from this round or, once it is complete, the next one."""
    book, tariff = ledger.book, runner.tariff
    while not book.rounds or not (ledger.missing().any() or ledger.in_flight()):
        left = book.seconds - sum(job.seconds for job in book.jobs if job.state not in LOST)
        full, number = np.array(book.full), len(book.rounds)
        shots = measured.round_shots(design, ledger.batches(), number, full, tariff, left)
        if shots is None:
            if book.jobs:
                ledger.save()  # rounds that found nothing to measure are over too
            return []
        book.rounds.append(shots.tolist())
    missing = ledger.missing()
    return tariff.orders(missing, book.calibration, rounded=True)


def _cap(seconds: float) -> int:
    """A job that hits its cap is charged and lost, so the cap leaves room for a low estimate."""
    return math.ceil(1.4 * seconds + 10)


def _quote(
    runner: Runner, design: xr.Dataset, orders: list[Order], remaining: float | None
) -> dict[str, Any]:
    tariff, points = runner.tariff, np.concatenate([order.points for order in orders])
    fidelity = runner.experiment.fidelity[points]
    return {
        "backend": runner.backend.name,
        "jobs": len(orders),
        "points": len(points),
        "total_shots": tariff.executions(*orders),
        "qpu_seconds": tariff.seconds(*orders),
        "cap_seconds": sum(_cap(tariff.seconds(order)) for order in orders),
        "remaining_seconds": remaining,
        "two_qubit_gates": int(design["two_qubit_gates"]),
        "preparation_missed": int((fidelity < design.attrs["fidelity_target"]).sum()),
        "trained": bool(design["trained"]),
    }


def rehearsal_quote(
    encoder: dict[str, Encoder],
    states: States,
    *,
    backend: backends.Backend,
    shots: Any,
    error: float | None,
    adaptive: bool,
    seconds: float | None,
    mitigation: Mitigation,
    preparation: PreparationChoice,
) -> dict[str, Any]:
    """What a scan on a local backend, or its first round, would cost on a device like it."""
    measured.check_request(shots, error, adaptive, seconds)
    [(name, one)] = encoder.items()
    runner, design = set_up(one, states, backend, preparation, mitigation, adaptive)
    full, calibration = measured.full_shots(runner, name, shots, error)
    wanted = measured.round_shots(design, [], 0, full, runner.tariff, np.inf)
    assert wanted is not None
    return _quote(
        runner,
        design,
        runner.tariff.orders(wanted, calibration * (not adaptive), rounded=True),
        None,
    )


def quote_text(quote: dict[str, Any]) -> str:
    """A quote, for people."""
    text = (
        f"{quote['backend']}: {quote['total_shots']:,} shots on {quote['points']:,} points in "
        f"{quote['jobs']} job(s), {quote['two_qubit_gates']} two-qubit gates a circuit.\n"
        f"QPU time: about {quote['qpu_seconds']:.0f} s, capped at {quote['cap_seconds']} s"
    )
    if quote["remaining_seconds"] is not None:
        text += f"; your plan has {quote['remaining_seconds']:.0f} s left"
    if quote["preparation_missed"]:
        text += f".\n{quote['preparation_missed']} points miss the preparation's fidelity target"
    return text + ("." if quote["trained"] else ".\nThe encoder is UNTRAINED.")


def _approve(quote: dict[str, Any], yes: bool) -> None:
    if quote["remaining_seconds"] is not None and quote["qpu_seconds"] > quote["remaining_seconds"]:
        raise InputError(
            f"The scan needs about {quote['qpu_seconds']:.0f} QPU seconds, but your plan has "
            f"{quote['remaining_seconds']:.0f} left. Take a cut, fewer shots or an adaptive scan."
        )
    confirm(quote_text(quote), yes)


def _status(ledger: Ledger) -> dict[str, Any]:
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
