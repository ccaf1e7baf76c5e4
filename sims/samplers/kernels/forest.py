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


@inline
def commonest_root(parent: np.ndarray, nodes: np.ndarray) -> np.uint32:
    """Of these nodes, which are replaced by their roots."""
    most, commonest = 0, np.uint32(0)
    for n in range(len(nodes)):
        root, count = nodes[n], 0
        while parent[root] != root:
            root = parent[root]
        nodes[n] = root
        for other in range(n + 1):
            count += nodes[other] == root
        if count > most:
            most, commonest = count, root
    return commonest
