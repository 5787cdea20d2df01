"""Running TeNPy's two-site DMRG on one Hamiltonian in one sector."""

import itertools
import logging
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from tenpy.algorithms.dmrg import TwoSiteDMRGEngine
from tenpy.linalg import np_conserved as npc
from tenpy.models.lattice import TrivialLattice
from tenpy.models.model import MPOModel
from tenpy.networks.mpo import MPOGraph
from tenpy.networks.mps import MPS
from tenpy.networks.site import Site
from tenpy.networks.terms import TermList

from vqad.models import spins
from vqad.solvers.mps.jobs import USUAL_BONDS, Blocks, Job, Report, Solution
from vqad.solvers.mps.starts import product_state
from vqad.states.chain import Chain
from vqad.support.arrays import batches

SMALLEST_SCHMIDT = 1e-7
SETTLED = 1e-9
"""The fall of the energy in half a sweep, in units of the couplings, that counts as none."""
TRUNCATION = 1e-4
"""A state that loses more weight than this at one bond has not converged."""
MAX_SWEEPS = 50
RAMP = 8, 16, 32, 32
"""The bond dimensions of a cold start's first sweeps."""
WIDEST_MPO = 12
"""For a wider one, the residual would cost more than the state."""


def lowest(job: Job) -> Solution:
    logging.getLogger("tenpy").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="tenpy")  # about options that a short run skips
        system = System(job)
        starts = [system.state(start) for start in job.starts] or [system.cold()]
        runs = [system.converge(state, cold=not job.starts) for state in starts]
        report, state = min(runs, key=lambda run: run[0].energy)
        blocks = system.blocks(state)
    orders = (np.argsort(site.perm) for site in system.sites)
    tensors = [tensor[:, order] for tensor, order in zip(blocks.tensors, orders, strict=True)]
    chain = Chain.of(tensors, job.charges.local_dim)
    return Solution(report._replace(residual=system.residual(blocks)), blocks, chain)


class System:
    """A job in TeNPy's terms. Qubits go in pairs, which halves the number of steps in Python."""

    def __init__(self, job: Job) -> None:
        self.job, charges = job, job.charges
        count, dim = len(charges.weights), charges.local_dim
        width = 2 if dim == 2 and count >= 8 else 1
        self.groups = [range(count)[batch] for batch in batches(count, width)]
        self.info = npc.ChargeInfo(charges.moduli)
        made: dict[bytes, Site] = {}
        self.sites = []
        for group in self.groups:
            weights = charges.weights[group]
            if (key := bytes(len(group)) + weights.tobytes()) not in made:
                digits = np.array(list(itertools.product(range(dim), repeat=len(group))))
                leg = npc.LegCharge.from_qflat(self.info, self.info.make_valid(digits @ weights))
                made[key] = Site(leg, sort_charge=True)
            self.sites.append(made[key])
        terms, strengths = [], []
        for word, weight in spins.ladder(job.operator).items():
            parts = defaultdict(list)
            for site, letter in word or [(0, "I")]:
                parts[site // width].append((site, letter))
            terms.append([(self._name(block, tuple(part)), block) for block, part in parts.items()])
            strengths.append(weight)
        listed = TermList(terms or [[("Id", 0)]], np.array(strengths or [0.0]))
        graph = MPOGraph.from_term_list(
            listed, self.sites, "finite", unit_cell_width=len(self.sites)
        )
        self.model = MPOModel(TrivialLattice(self.sites), graph.build_MPO())
        self.unit = max(job.operator.norm_bound / count, 1e-300)

    def _name(self, block: int, word: Any) -> str:
        group, site = self.groups[block], self.sites[block]
        name = "on" + "".join(dict(word).get(i, "I") for i in group)
        if name not in site.opnames:
            matrix = spins.matrix(word, group, self.job.charges.local_dim)
            site.add_op(name, matrix[np.ix_(site.perm, site.perm)], hc=False, permute_dense=False)
        return name

    def cold(self) -> MPS:
        digits, dim = product_state(self.job), self.job.charges.local_dim
        states = [int(np.polyval(digits[group], dim)) for group in self.groups]
        kind, width = self.model.H_MPO.dtype, len(self.sites)
        return MPS.from_product_state(self.sites, states, dtype=kind, unit_cell_width=width)

    def state(self, blocks: Blocks) -> MPS:
        legs = [npc.LegCharge.from_qflat(self.info, flat).bunch()[1] for flat in blocks.charges]
        kind = np.result_type(self.model.H_MPO.dtype, *blocks.tensors)
        tensors = [
            npc.Array.from_ndarray(
                tensor, [legs[k], site.leg, legs[k + 1].conj()], kind, labels=["vL", "p", "vR"]
            )
            for k, (tensor, site) in enumerate(zip(blocks.tensors, self.sites, strict=True))
        ]
        return MPS(self.sites, tensors, blocks.schmidt, form="B", unit_cell_width=len(tensors))

    def blocks(self, state: MPS) -> Blocks:
        tensors = [state.get_B(k, "B").transpose(["vL", "p", "vR"]) for k in range(state.L)]
        legs = [*(tensor.legs[0] for tensor in tensors), tensors[-1].legs[2].conj()]
        schmidt = [*map(state.get_SL, range(state.L)), np.ones(1)]
        charges = [self.info.make_valid(leg.to_qflat() * leg.qconj) for leg in legs]
        return Blocks([tensor.to_ndarray() for tensor in tensors], schmidt, charges)

    def converge(self, state: MPS, cold: bool) -> tuple[Report, MPS]:
        """Sweep until one sweep, or its way back, gains no more than truncation hides."""
        options = {
            "trunc_params": {"chi_max": 1, "svd_min": SMALLEST_SCHMIDT},
            "lanczos_params": {"N_max": 12, "P_tol": 1e-12},
            "diag_method": "lanczos",
            "combine": True,
            "mixer": cold,
            "mixer_params": {"amplitude": 1e-4, "decay": 10.0, "disable_after": 2},
            "max_N_sites_per_ring": None,
        }
        engine = TwoSiteDMRGEngine(state, self.model, options)
        engine.mixer_activate()
        ramp, lost, before, turn = RAMP if cold else (), 0.0, np.inf, state.L - 2
        bond = self.job.bond or max(USUAL_BONDS[0], *state.chi)
        for sweep in range(MAX_SWEEPS):
            limit = min([bond, *ramp[sweep:]])
            engine.trunc_params["chi_max"] = limit
            engine.lanczos_params["P_tol"] = float(np.clip(lost / 100, 1e-12, 1e-6))
            mixing, lost = engine.mixer is not None, float(engine.sweep())
            energies = np.real(engine.update_stats["E_total"][-turn:])
            # Truncation makes the energy differ from bond to bond, but alike in every sweep.
            change = float(min(energies[0] - energies.min(), abs(energies[-1] - before)))
            before = energies[-1]
            cramped = limit < bond and max(state.chi) >= limit
            if settled := not (mixing or cramped) and change <= self.unit * max(SETTLED, lost / 5):
                if self.job.bond or lost <= TRUNCATION or bond >= USUAL_BONDS[1]:
                    break
                bond = min(bond * 3 // 2, USUAL_BONDS[1])
        energy = float(
            np.real(self.model.H_MPO.expectation_value(state) if lost > 1e-10 else energies[-1])
        )
        good = bool(settled and lost <= TRUNCATION)
        return Report(energy, np.nan, lost, change, sweep + 1, int(max(state.chi)), good), state

    def residual(self, blocks: Blocks) -> float:
        """‖Hψ − Eψ‖, which round-off keeps above about 10⁻⁸ × |E|."""
        mpo = self.model.H_MPO
        if max(mpo.chi) > WIDEST_MPO:
            return np.nan
        operators = [
            mpo.get_W(k).transpose(["wL", "wR", "p", "p*"]).to_ndarray() for k in range(mpo.L)
        ]
        moments = [
            _moment(blocks.tensors, operators, power, mpo.IdL[0], mpo.IdR[-1]) for power in (1, 2)
        ]
        return float(np.sqrt(max(moments[1] - moments[0] ** 2, 0)))


def _moment(
    tensors: Sequence[np.ndarray],
    operators: Sequence[np.ndarray],
    power: int,
    first: int,
    last: int,
) -> float:
    """⟨H^power⟩. The environment's indices are the bra, one for each H, and the ket."""
    state = np.zeros((1, *[len(operators[0])] * power, 1))
    state[(0, *[first] * power, 0)] = 1
    for tensor, operator in zip(tensors, operators, strict=True):
        state = np.tensordot(state, tensor, 1).swapaxes(-1, -2)
        for _ in range(power):
            state = np.tensordot(state, operator, ((1, -1), (0, 3)))
        state = np.tensordot(tensor.conj(), state, ((0, 1), (0, -1)))
        state = np.moveaxis(state, 1, -1)
    return float(state[(0, *[last] * power, 0)].real)
