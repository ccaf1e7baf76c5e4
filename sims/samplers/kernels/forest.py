"""Union–find, in a forest where no node's parent is above the node itself."""

import numpy as np

from critsweep.sims.samplers.kernels.jit import inline


@inline
def merge(parent: np.ndarray, one: np.uint32, other: np.uint32) -> None:
    # Two blind steps nearly always reach the root, and cost less than a mispredicted branch.
    one, other = parent[one], parent[other]
    a, b = parent[one], parent[other]
    while (parent[a] ^ a) | (parent[b] ^ b):
        a, b = parent[parent[a]], parent[parent[b]]
    root = min(a, b)
    parent[max(a, b)] = root
    parent[one] = root
    parent[other] = root
