"""What a scan is about to cost, and whether it may go ahead."""

import math
import sys
from typing import Any

import numpy as np
import xarray as xr

from vqad.errors import InputError, VqadError
from vqad.hardware.runners import Runner
from vqad.shots.adaptive import ROUNDS
from vqad.shots.orders import Order
from vqad.support import progress


def cap(seconds: float) -> int:
    """A job that hits its cap is charged and lost, so the cap leaves room for a low estimate."""
    return math.ceil(1.4 * seconds + 10)


def quote(
    runner: Runner,
    design: xr.Dataset,
    orders: list[Order],
    allowance: float,
    remaining: float | None = None,
) -> dict[str, Any]:
    """`allowance` is an adaptive scan's time for all rounds; `remaining`, the account's."""
    tariff, points = runner.tariff, np.concatenate([order.points for order in orders])
    fidelity = runner.experiment.fidelity[points]
    return {
        "backend": runner.backend.name,
        "jobs": len(orders),
        "points": len(points),
        "total_shots": tariff.executions(*orders),
        "qpu_seconds": tariff.seconds(*orders),
        "cap_seconds": sum(cap(tariff.seconds(order)) for order in orders),
        "adaptive_seconds": allowance if design.attrs["adaptive"] else None,
        "remaining_seconds": remaining,
        "two_qubit_gates": int(design["two_qubit_gates"]),
        "preparation_missed": int((fidelity < design.attrs["fidelity_target"]).sum()),
        "trained": bool(design["trained"]),
    }


def text(quote: dict[str, Any]) -> str:
    """A quote, for people."""
    lines = [
        f"{quote['backend']}: {quote['total_shots']:,} shots on {quote['points']:,} point(s) in "
        f"{quote['jobs']} job(s), {quote['two_qubit_gates']} two-qubit gates a circuit.",
        f"QPU time: about {quote['qpu_seconds']:.0f} s, capped at {quote['cap_seconds']} s.",
    ]
    if total := quote["adaptive_seconds"]:
        lines.append(f"This is one of up to {ROUNDS} rounds, which together take {total:.0f} s.")
    if quote["remaining_seconds"] is not None:
        lines.append(f"Your plan has {quote['remaining_seconds']:.0f} s left.")
    if missed := quote["preparation_missed"]:
        lines.append(f"{missed} point(s) miss the preparation's fidelity target.")
    return "\n".join(lines + ["The encoder is UNTRAINED."] * (not quote["trained"]))


def check(quote: dict[str, Any], plan: Any) -> None:
    """Refuse what would pass the account's time, or the amount that `plan` was told to spend."""
    if quote["remaining_seconds"] is not None and quote["qpu_seconds"] > quote["remaining_seconds"]:
        raise InputError(
            f"The scan needs about {quote['qpu_seconds']:.0f} QPU seconds, but your plan has "
            f"{quote['remaining_seconds']:.0f} left. Take a cut, fewer shots or an adaptive scan."
        )
    for name, unit in (("qpu_seconds", "QPU seconds"), ("total_shots", "shots")):
        limit = getattr(plan, "attrs", {}).get(f"limit_{name}")
        if limit and quote[name] > limit:
            raise InputError(
                f"The budget was to spend {limit:,g} {unit}, but with this device's calibrations "
                f"it takes {quote[name]:,.0f}. Make it again with this backend and mitigation."
            )


def confirm(question: str, yes: bool) -> None:
    """Show what is about to be spent and, unless `yes`, ask."""
    progress.pause()
    print(question, file=sys.stderr)
    if yes:
        return
    print("Send it? [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        answer = input()
    except (EOFError, OSError):
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise VqadError("Nothing was sent. To send without being asked, use --yes or yes=True.")
