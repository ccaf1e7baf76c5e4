"""A random symmetry for each lane: a move that is always accepted.

It gives the ordered states their equal weights, which no local move could do in any time.
"""

import numpy as np

from critsweep.sims.declared.involutions import sublattice_flips
from critsweep.sims.declared.symmetries import symmetries
from critsweep.sims.samplers.generated.tracing import LANES
from critsweep.sims.samplers.kernels.jit import kernel
from critsweep.sims.samplers.replicas import CALL_SECONDS, Replicas

_SECONDS = 1.5e-9  # nominal, for a plane of a site of a lane
_BATCH = 16  # shuffles that are drawn together


class Shuffler:
    def __init__(self, replicas: Replicas) -> None:
        self.replicas, hamiltonian = replicas, replicas.hamiltonian
        self.symmetries = symmetries(hamiltonian)
        motions, partners = zip(*self.symmetries.motions, strict=True)
        self.matrices, self.images = map(np.array, zip(*motions, strict=True))
        self.partners = np.array(partners)
        period, self.flips = sublattice_flips(hamiltonian, replicas.size)
        self.tiling = hamiltonian.lattice.tiling(replicas.size, period)
        self.spare = replicas.layout.blank(replicas.sites)
        self.queue: list[tuple[np.ndarray, ...]] = []

    def shuffle(self) -> None:
        replicas, layout = self.replicas, self.replicas.layout
        for turn, basis in self.flips:
            chosen = replicas.rng.integers(1 << LANES, size=(len(basis), 1), dtype=np.int32)
            replicas.flip(turn, np.bitwise_xor.reduce(chosen * basis)[self.tiling])
        self.queue = self.queue or self._draw()
        code = (layout.first, 1 / layout.step) if layout.spin.q else (0.0, 0.0)
        _move(replicas.spins, self.spare, replicas.size, *self.queue.pop(), *code)
        replicas.spins, self.spare = self.spare, replicas.spins
        replicas.work += CALL_SECONDS + replicas.spins.size * _SECONDS

    def _draw(self) -> list[tuple[np.ndarray, ...]]:
        rng, layout, size = self.replicas.rng, self.replicas.layout, self.replicas.size
        chosen = rng.integers(len(self.partners), size=_BATCH * LANES)
        images, turns = self.images[chosen], self.symmetries.random_turns(rng, len(chosen))
        shifts = rng.integers(size, size=(len(chosen), 1, images.shape[2] - 1))
        images[..., :-1] = (images[..., :-1] + shifts) % size
        if layout.spin.q:
            turns = layout.table[np.take_along_axis(turns, self.partners[chosen], axis=1)]
        else:
            turns = (turns @ self.partners[chosen]).astype(np.float32)
        parts = (np.split(each, _BATCH) for each in (self.matrices[chosen] % size, images, turns))
        return list(zip(*parts, strict=True))


@kernel
def _move(
    spins: np.ndarray,
    out: np.ndarray,
    size: int,
    matrices: np.ndarray,
    images: np.ndarray,
    turns: np.ndarray,
    first: float,
    per_step: float,
) -> None:
    """Each lane's turn is a matrix, or if `per_step` is not 0, the new planes of each state."""
    sites, planes, _ = spins.shape
    dimension, cell_sites = matrices.shape[1], images.shape[1]
    targets = np.empty(size, np.int64)
    for row in range(sites // (size * cell_sites)):  # of cells, along the last vector
        for index in range(cell_sites):
            for lane in range(LANES):
                targets[:] = 0
                for axis in range(dimension):
                    at, rest = images[lane, index, axis], row
                    for other in range(dimension - 2, -1, -1):
                        at += matrices[lane, axis, other] * (rest % size)
                        rest //= size
                    at, step = at % size, matrices[lane, axis, dimension - 1]
                    for cell in range(size):
                        targets[cell] = targets[cell] * size + at
                        at += step - size * (at + step >= size)
                for cell in range(size):
                    site = np.uint64((row * size + cell) * cell_sites + index)
                    target = np.uint64(targets[cell] * cell_sites + images[lane, index, dimension])
                    if per_step:
                        state = np.uint64((spins[site, planes - 1, lane] - first) * per_step + 0.5)
                        for plane in range(planes):
                            out[target, plane, lane] = turns[lane, state, plane]
                    else:
                        for plane in range(planes):
                            total = np.float32(0)
                            for other in range(planes):
                                total += turns[lane, plane, other] * spins[site, other, lane]
                            out[target, plane, lane] = total
