"""Each mitigation on several fake devices and all four example encoders, along hx = 0.3.

Usage: python benchmarks/mitigation.py
"""

from pathlib import Path

import numpy as np

import vqad
from vqad.hardware.backends import resolve
from vqad.models.grid import span

DEVICES = ["fez", "torino", "marrakesh", "kingston", "brisbane", "sherbrooke"]
METHODS = [
    "none",
    "readout,decoupling",
    "readout,decoupling,twirling",
    "readout,decoupling,zne",
    "readout,decoupling,rescale",
    "readout,decoupling,twirling,rescale",
    "readout,decoupling,zne,rescale",
]

if __name__ == "__main__":
    circuits = Path(__file__).parents[1] / "circuits"
    encoders = {path.stem: vqad.load_encoder(path) for path in sorted(circuits.glob("*.json"))}
    cut = vqad.solve(vqad.models.xxz(8), delta=span(-2.5, 2.5, 41), hx=0.3)
    backends = [resolve(f"fake_{name}") for name in DEVICES]
    print(f"| Mitigation | {' | '.join(DEVICES)} | Covered |\n|{'---|' * (len(DEVICES) + 2)}")
    for method in METHODS:
        shots = 1000 if "zne" in method else 2000  # the same QPU time
        errors, covered = [], []
        for backend in backends:
            scan = vqad.scan(encoders, cut, backend=backend, shots=shots, mitigation=method)
            errors.append(float(np.sqrt(((scan.score - scan.exact_score) ** 2).mean())))
            covered.append(
                (scan.score_low <= scan.exact_score) & (scan.exact_score <= scan.score_high)
            )
        cells = " | ".join(f"{error:.3f}" for error in errors)
        print(f"| {method.replace(',', ', ')} | {cells} | {np.mean(covered):.0%} |", flush=True)
