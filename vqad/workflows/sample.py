"""Finite-shot scans on backends that answer at once."""

from itertools import count
from typing import Any

import numpy as np
import xarray as xr

from vqad.autoencoder.encoder import Encoder
from vqad.errors import InputError
from vqad.hardware import backends
from vqad.hardware.runners import Runner
from vqad.shots.estimates import Batch
from vqad.states import States
from vqad.workflows import measured
from vqad.workflows.references import Encoders, gathered
from vqad.workflows.setup import Mitigation, PreparationChoice, confirm, set_up, whole_number


def sample(
    encoder: Encoders,
    states: States,
    *,
    backend: Any,
    shots: Any = None,
    error: float | None = None,
    adaptive: bool = False,
    seconds: float | None = None,
    mitigation: Mitigation = "default",
    preparation: PreparationChoice = None,
    seed: int = 0,
    yes: bool = False,
) -> xr.Dataset:
    """See `vqad.scan`."""
    measured.check_request(shots, error, adaptive, seconds)
    rng = np.random.default_rng(int(whole_number(seed, "seed", 0, 2**63 - 1)))
    device = backends.resolve(backend, seed)
    if device.kind == "ibm":
        raise InputError(f"{device.name} queues its jobs. Use vqad.submit, then vqad.fetch.")

    def one_scan(name: str | None, one: Encoder) -> xr.Dataset:
        runner, design = set_up(one, states, device, preparation, mitigation, adaptive)
        full, calibration = measured.full_shots(runner, name, shots, error)
        return measure(runner, design, full, calibration, seconds, rng, yes).assign_attrs(seed=seed)

    return gathered(encoder, one_scan)


def measure(
    runner: Runner,
    design: xr.Dataset,
    full: np.ndarray,
    calibration: int,
    seconds: float | None,
    rng: np.random.Generator,
    yes: bool = False,
) -> xr.Dataset:
    """Run every round of a scan."""
    tariff, left = runner.tariff, measured.allowance(runner.tariff, full, seconds)
    batches: list[Batch] = []
    for number in count():
        wanted = measured.round_shots(design, batches, number, full, tariff, left)
        if wanted is None:
            break
        each = 0 if design.attrs["adaptive"] else calibration
        orders = tariff.orders(wanted, each, rounded=runner.rounded)
        if orders and not runner.backend.simulated:
            confirm(
                f"{runner.backend.name} may be a real device, whose time vqad cannot cap. This "
                f"sends {tariff.executions(*orders):,} shots, or {tariff.seconds(*orders):.0f} s.",
                yes,
            )
        batches += [runner.experiment.batch(o.points, runner.run(o, rng)) for o in orders]
        left -= tariff.seconds(*orders)
    return measured.assembled(design, batches)
