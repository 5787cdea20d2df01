"""Finite-shot scans on backends that answer at once."""

from itertools import count
from typing import Any

import numpy as np
import xarray as xr

from vqad.autoencoder.encoder import Encoder
from vqad.errors import InputError
from vqad.hardware import backends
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

    def measure(name: str | None, one: Encoder) -> xr.Dataset:
        runner, design = set_up(one, states, device, preparation, mitigation, adaptive)
        tariff = runner.tariff
        full, calibration = measured.full_shots(runner, name, shots, error)
        left = measured.allowance(tariff, full, seconds)
        batches: list[Batch] = []
        for number in count():
            wanted = measured.round_shots(design, batches, number, full, tariff, left)
            if wanted is None:
                break
            orders = tariff.orders(wanted, calibration * (not adaptive), rounded=runner.rounded)
            if orders and not device.simulated:
                confirm(
                    f"{device.name} may be a real device, whose time vqad cannot cap. This sends "
                    f"{tariff.executions(*orders):,} shots, about {tariff.seconds(*orders):.0f} s.",
                    yes,
                )
            batches += [runner.experiment.batch(o.points, runner.run(o, rng)) for o in orders]
            left -= tariff.seconds(*orders)
        return measured.assembled(design, batches).assign_attrs(seed=seed)

    return gathered(encoder, measure)
