"""What a set of shots costs, and how it is cut into jobs."""

import math
from dataclasses import dataclass

import numpy as np

from vqad.errors import InputError

MAX_EXECUTIONS = 10_000_000
MAX_SECONDS = 7000
MAX_ROWS = 20_000
"""Rows of angles in one job, which keeps its upload small."""
MIN_UNIT = 25
LEAST_CALIBRATION = 500


@dataclass(frozen=True)
class Order:
    """One job's work: `shots` at each of `points`, and `calibration` on each calibration circuit.

    A job has one shot count, `unit`. The others are multiples of it, made by repeating rows.
    """

    points: np.ndarray
    shots: np.ndarray
    calibration: int
    unit: int = 1


@dataclass(frozen=True)
class Tariff:
    """QPU time: `overhead` seconds a job and `per_shot` for each execution.

    Each point runs `folds` circuits, and each job runs `calibrations` more.
    """

    folds: int = 1
    calibrations: int = 0
    per_shot: float = 0.35e-3
    overhead: float = 2.0
    max_unit: int = 100_000

    def executions(self, *orders: Order) -> int:
        return sum(
            int(o.shots.sum()) * self.folds + o.calibration * self.calibrations for o in orders
        )

    def seconds(self, *orders: Order) -> float:
        return self.overhead * len(orders) + self.per_shot * self.executions(*orders)

    @property
    def least_calibration(self) -> int:
        """The fewest shots for each calibration circuit; 0 if there are no such circuits."""
        return LEAST_CALIBRATION if self.calibrations else 0

    def calibration(self, shots: np.ndarray) -> int:
        """Shots for each calibration circuit that leave its error well below a typical point's."""
        typical = int(np.median(shots[shots > 0])) if shots.any() else 0
        wanted = typical * int(np.clip(np.count_nonzero(shots) // 4, 2, 5))
        return max(wanted, LEAST_CALIBRATION) * bool(self.calibrations)

    def orders(self, shots: np.ndarray, calibration: int, *, rounded: bool) -> list[Order]:
        """Jobs within the service's limits, with every point whole in one of them.

        A `calibration` of 0 is chosen to suit the shots. If `rounded`, shots go up to a multiple of
        the unit that a real job needs.
        """
        points = np.flatnonzero(shots)
        if not points.size:
            return []
        calibration = calibration or self.calibration(shots)
        unit = self._unit(shots[points]) if rounded else 1
        wanted, calibration = -(-shots[points] // unit) * unit, -(-calibration // unit) * unit
        room = min(
            MAX_EXECUTIONS, MAX_SECONDS / self.per_shot, MAX_ROWS * unit if rounded else math.inf
        )
        room = (room - calibration * self.calibrations) / self.folds
        if wanted.max() > room:
            raise InputError(
                f"{wanted.max():,} shots at one point, with their calibration, do not fit in one "
                f"job of at most {MAX_EXECUTIONS:,} executions. Ask for less precision."
            )
        ends, orders, first = np.cumsum(wanted), [], 0
        while first < len(points):
            last = int(np.searchsorted(ends, ends[first] - wanted[first] + room, side="right"))
            orders.append(Order(points[first:last], wanted[first:last], calibration, unit))
            first = last
        return orders

    def _unit(self, shots: np.ndarray) -> int:
        """A large divisor of all the shots, or else the largest unit that wastes under 3%."""
        common = int(np.gcd.reduce(shots))
        if min(MIN_UNIT, shots.min()) <= common <= self.max_unit:
            return common
        for unit in np.geomspace(min(shots.max(), self.max_unit), MIN_UNIT, 200).astype(int):
            if (-shots % unit).sum() <= 0.03 * shots.sum():
                return int(unit)
        return MIN_UNIT
