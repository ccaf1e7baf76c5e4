"""A random symmetry for each lane: a move that is always accepted.

It gives the ordered states their equal weights, which no local move could do in any time.
"""

from functools import lru_cache

import numpy as np

from critsweep.sims.declared.involutions import sublattice_flips
from critsweep.sims.declared.symmetries import symmetries
from critsweep.sims.samplers.generated import functions as f
from critsweep.sims.samplers.generated.compiling import Kernel
from critsweep.sims.samplers.generated.layout import Layout
from critsweep.sims.samplers.generated.tracing import (
    INT,
    LANES,
    Array,
    Value,
    Variable,
    lanes,
    loop,
    where,
)
from critsweep.sims.samplers.replicas import CALL_SECONDS, Replicas

_SECONDS = 1e-9  # nominal, for a plane of a site of a lane
_BATCH = 16  # shuffles that are drawn together


class Shuffler:
    def __init__(self, replicas: Replicas) -> None:
        self.replicas, hamiltonian = replicas, replicas.hamiltonian
        self.symmetries = symmetries(hamiltonian)
        motions, partners = zip(*self.symmetries.motions, strict=True)
        self.matrices, self.images = map(np.array, zip(*motions, strict=True))
        # A site takes its spin from its image, which is the motion's inverse. So is the turn.
        self.partners = np.array([p.argsort() if p.ndim == 1 else p.T for p in partners])
        period, self.flips = sublattice_flips(hamiltonian, replicas.size)
        self.tiling = hamiltonian.lattice.tiling(replicas.size, period)
        self.spare = replicas.layout.blank(replicas.sites)
        self.move = _mover(replicas.layout, hamiltonian.lattice.dimension)
        self.queue: list[tuple[np.ndarray, ...]] = []

    def shuffle(self) -> None:
        replicas = self.replicas
        for turn, basis in self.flips:
            chosen = replicas.rng.integers(1 << LANES, size=(len(basis), 1), dtype=np.int32)
            replicas.flip(turn, np.bitwise_xor.reduce(chosen * basis)[self.tiling])
        self.queue = self.queue or self._draw()
        sizes = replicas.size, self.images.shape[1]
        self.move(replicas.spins, self.spare, replicas.columns, *self.queue.pop(), *sizes)
        replicas.spins, self.spare = self.spare, replicas.spins
        replicas.work += CALL_SECONDS + replicas.spins.size * _SECONDS

    def _draw(self) -> list[tuple[np.ndarray, ...]]:
        rng, size = self.replicas.rng, self.replicas.size
        chosen = rng.integers(len(self.partners), size=_BATCH * LANES)
        images, turns = self.images[chosen], self.symmetries.random_turns(rng, len(chosen))
        shifts = rng.integers(size, size=(len(chosen), 1, images.shape[2] - 1))
        images[..., :-1] = (images[..., :-1] + shifts) % size
        if turns.ndim == 2:
            turns = np.take_along_axis(turns, self.partners[chosen], axis=1)
        else:
            turns = turns @ self.partners[chosen]
        parts = (self.matrices[chosen] % size, np.int32), (images, np.int32), (turns, np.float32)
        batches = (x.reshape(_BATCH, LANES, -1).mT.astype(kind, order="C") for x, kind in parts)
        return list(zip(*batches, strict=True))


@lru_cache(32)
def _mover(layout: Layout, dimension: int) -> Kernel:
    planes = layout.planes

    def move(
        spins: Array,
        out: Array,
        columns: Array,
        matrices: Array,  # these three have a row for each entry
        images: Array,
        turns: Array,
        size: Value,
        cell_sites: Value,
    ) -> None:
        lane = lanes(list(range(LANES)), INT)

        def turned(source: Value) -> list[Value]:
            if layout.spin.q:
                state = layout.state([spins[source + (planes - 1) * LANES]])
                return layout.of_state(turns[state.to(INT) * LANES + lane], columns)
            old = [spins[source + n * LANES] for n in range(planes)]
            rows = (
                [turns.row((i * planes + j) * LANES) for j in range(planes)] for i in range(planes)
            )
            return [f.dot(row, old) for row in rows]

        def walk(axis: int, cell: Value, image: list[Value], index: Value) -> None:
            """Over the cells along this axis and the later ones, with each lane's image."""
            if axis == dimension:
                source = image[0]
                for coordinate, count in zip(
                    image[1:], [size] * (axis - 1) + [cell_sites], strict=True
                ):
                    source = source * count + coordinate
                target = (cell * cell_sites + index) * (planes * LANES)
                return layout.store(out, target, turned(source * (planes * LANES) + lane))
            moving = list(map(Variable, image[:-1]))
            with loop(size) as step:
                walk(axis + 1, cell * size + step, [*(x.value for x in moving), image[-1]], index)
                for n, x in enumerate(moving):
                    ahead = x.value + matrices.row((n * dimension + axis) * LANES)
                    x.value = where(ahead < size, ahead, ahead - size)

        with loop(cell_sites) as index:
            first = images + index * ((dimension + 1) * LANES)
            walk(0, index * 0, [first.row(n * LANES) for n in range(dimension + 1)], index)

    return Kernel(move)
