"""Site percolation on the square lattice."""

from dataclasses import dataclass

import numpy as np

from critsweep.sims.directed_percolation import check_probability
from critsweep.sims.packing import pack
from critsweep.sims.protocol import Samples


@dataclass(frozen=True)
class SitePercolation:
    """Each site of an open L × L lattice is occupied with probability p.

    A configuration marks the largest cluster. The occupied sites themselves are independent at
    every p, so no local pattern among them can show the transition.
    """

    version = 1
    control = "p"
    site_values = (0, 1)
    interchangeable = ()
    default_range = (0.0, 1.0)
    seconds_per_site = 2e-8
    check_control = staticmethod(check_probability)

    def shape(self, size: int) -> tuple[int, int]:
        if size < 2:
            raise ValueError(f"percolation needs a size of 2 or more, not {size}")
        return size, size

    def sample(self, size: int, control: float, count: int, rng: np.random.Generator) -> Samples:
        batch = max(1, (1 << 17) // size**2)
        rows = [
            pack(largest_clusters(rng.random((min(batch, count - start), size, size)) < control), 2)
            for start in range(0, count, batch)
        ]
        packed = np.concatenate(rows)
        share = np.bitwise_count(packed).sum(axis=1) / size**2
        return Samples(packed, share, notes={"work": count * size**2 * self.seconds_per_site})


def largest_clusters(occupied: np.ndarray) -> np.ndarray:
    """For a stack of lattices at once, labelled as one array with no bonds between its layers."""
    from scipy import ndimage

    count, rows, columns = occupied.shape
    sheet = np.pad(occupied, ((0, 0), (0, 1), (0, 0))).reshape(-1, columns)
    labels = ndimage.label(sheet)[0].reshape(count, rows + 1, columns)[:, :-1].reshape(count, -1)
    masses = np.bincount(labels.ravel())
    masses[0] = 0
    largest = np.take_along_axis(labels, masses[labels].argmax(axis=1)[:, None], axis=1)
    return (labels == largest).reshape(occupied.shape) & occupied
