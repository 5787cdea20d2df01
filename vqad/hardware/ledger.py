"""The record of one scan's jobs, written before anything is sent.

A job is known by a unique tag, so it is found again even if its id never came back. The folder
holds ledger.json, the scan's design.nc and encoder.json, and one file of counts for each job.
"""

from __future__ import annotations

import json
import time
import uuid
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ConfigDict

from vqad.errors import InputError
from vqad.hardware.ibm import Service
from vqad.hardware.program import Program, read_counts
from vqad.shots.estimates import Batch, Counts
from vqad.shots.orders import Order
from vqad.support.files import read_text, write_text
from vqad.support.records import Record, validated

GRACE = 30.0
"""Seconds after an unconfirmed send before its absence from the service is believed."""
LOST = ("UNSENT", "CANCELLED", "ERROR")
FINAL = ("DONE", "CANCELLED", "ERROR")


class Job(Record):
    model_config = ConfigDict(frozen=False)

    tag: str
    state: str = "SENDING"
    reason: str = ""
    ids: list[str] = []  # noqa: RUF012
    sent_at: float
    round: int
    seconds: float
    cap: int
    unit: int
    calibration: int
    points: list[int]
    shots: list[int]
    anchor_z: list[float]
    shift: list[float]
    fidelity: list[float]

    @property
    def order(self) -> Order:
        return Order(np.array(self.points), np.array(self.shots), self.calibration, self.unit)


class Book(Record):
    """What ledger.json holds.

    Attributes:
        request: a fingerprint of what was asked for.
        seconds: the QPU time that an adaptive scan may spend.
        full: the shots asked for at each point.
        rounds: the shots planned at each point, for each round so far.
    """

    format: Literal["vqad-ledger"] = "vqad-ledger"
    version: Literal[1] = 1
    backend: str
    request: str
    adaptive: bool
    seconds: float
    folds: int
    calibration: int
    full: list[int]
    rounds: list[list[int]]
    jobs: list[Job]


class Ledger:
    def __init__(self, folder: Path, book: Book) -> None:
        self.folder, self.book = folder, book

    @classmethod
    def open(cls, folder: Path) -> Ledger:
        path = folder / "ledger.json"
        try:
            return cls(folder, validated(Book, json.loads(read_text(path, "ledger"))))
        except ValueError as error:
            raise InputError(f"{path} cannot be used. {error}") from None

    def save(self) -> None:
        write_text(self.folder / "ledger.json", self.book.model_dump_json())

    def unsettled(self) -> list[Job]:
        """The jobs that may still change, or whose counts are not here yet."""
        return [
            job
            for job in self.book.jobs
            if job.state not in FINAL or (job.state == "DONE" and not self._count_files(job))
        ]

    def in_flight(self) -> list[Job]:
        return [job for job in self.unsettled() if job.state != "UNSENT"]

    def missing(self) -> np.ndarray:
        """The last round's shots that no job has brought or may yet bring."""
        shots = np.array(self.book.rounds[-1])
        for job in self.book.jobs:
            if job.round == len(self.book.rounds) - 1 and job.state not in LOST:
                shots[job.points] = 0
        return shots

    def send(
        self, service: Service, program: Program, order: Order, seconds: float, cap: int
    ) -> None:
        experiment, number = program.experiment, len(self.book.rounds) - 1
        job = Job(
            tag=f"vqad-{uuid.uuid4().hex[:18]}",
            sent_at=time.time(),
            round=number,
            seconds=seconds,
            cap=cap,
            unit=order.unit,
            calibration=order.calibration,
            points=order.points.tolist(),
            shots=order.shots.tolist(),
            anchor_z=experiment.anchor_z.tolist(),
            shift=experiment.shift[order.points].tolist(),
            fidelity=experiment.fidelity[order.points].tolist(),
        )
        self.book.jobs.append(job)
        self.save()
        try:
            job.ids = [service.send(program, order, job.tag, cap)]
            job.state = "QUEUED"
        finally:
            job.sent_at = time.time()
            self.save()

    def update(self, service: Service, *, cancel: bool = False) -> None:
        """Learn each job's state, keep the counts of finished ones, and cancel any duplicate."""
        finished = []
        for job in self.unsettled():
            copies = service.find(job.tag, job.ids)
            if not copies and job.state == "SENDING":
                time.sleep(np.clip(job.sent_at + GRACE - time.time(), 0, GRACE))
                copies = service.find(job.tag, job.ids)
            # A send that turns up after its points were sent again is a duplicate too.
            unwanted = cancel or (job.state == "UNSENT" and self._replaced(job))
            states = [service.state(copy) for copy in copies]
            keep = not unwanted and all(state != "DONE" for state, _ in states)
            for k, copy in enumerate(copies):
                if states[k][0] not in FINAL:
                    if not keep:
                        service.cancel(copy)
                        states[k] = service.state(copy)
                    keep = False
                if states[k][0] == "DONE":
                    finished.append((job, copy))
            job.ids = [copy.job_id() for copy in copies]
            rank = {"DONE": 0, "ERROR": 2, "CANCELLED": 3}
            job.state, job.reason = min(
                states, key=lambda s: rank.get(s[0], 1), default=("UNSENT", "")
            )
            self.save()
        # Downloads come last, so that a failing one cannot keep another job from being cancelled.
        for job, copy in finished:
            self._keep(job, copy.job_id(), service.result(copy))

    def _replaced(self, job: Job) -> bool:
        others = (o for o in self.book.jobs if o.round == job.round and o.state not in LOST)
        return any(set(other.points) & set(job.points) for other in others)

    def _count_files(self, job: Job) -> list[Path]:
        return sorted(self.folder.glob(f"counts-{job.tag}-*.json"))

    def _keep(self, job: Job, job_id: str, result: Any) -> None:
        path = self.folder / f"counts-{job.tag}-{''.join(filter(str.isalnum, job_id))}.json"
        if not path.exists():
            counts = read_counts(job.order, self.book.folds, result)
            content = {name: values.tolist() for name, values in vars(counts).items()}
            write_text(
                path, json.dumps({"format": "vqad-counts", "version": 1, "job": job_id, **content})
            )

    def batches(self) -> list[Batch]:
        """All the counts that have come back."""
        batches = []
        for job in self.book.jobs:
            for path in self._count_files(job):
                try:
                    content = json.loads(read_text(path, "counts"))
                    counts = Counts(
                        *(np.array(content[key]) for key in ("scan", "readout", "anchor"))
                    )
                except (ValueError, KeyError):
                    raise InputError(f"{path} is damaged. Move it away and fetch again.") from None
                extras = map(np.array, (job.anchor_z, job.shift, job.fidelity))
                batches.append(Batch(np.array(job.points), counts, *extras))
        return batches
