from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from critsweep.sims.features.motifs import motifs_of
from critsweep.sims.packing import pack, packed_bytes, unpack

shapes = st.lists(st.integers(1, 11), min_size=1, max_size=3).map(tuple) | st.just((3, 130))
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def plain_count(lattice, interchangeable):
    commonest = max(interchangeable, key=lambda s: (lattice == s).sum(), default=None)
    stencil = [lattice] + [np.roll(lattice, -1, axis) for axis in range(lattice.ndim)]
    found = Counter()
    for pattern in zip(*(sites.ravel() for sites in stencil), strict=True):
        others = list(dict.fromkeys(s for s in pattern if s in interchangeable and s != commonest))
        names = {commonest: "A"} | dict(zip(others, "bcde", strict=False))
        found[" ".join(names.get(s, str(s)) for s in pattern)] += 1
    return found


@quick
@given(shapes, st.sampled_from([2, 3, 4, 5, 16, 17, 256]), st.integers(0, 99))
def test_packing_loses_nothing(shape, states, seed):
    lattices = np.random.default_rng(seed).integers(states, size=(3, *shape))
    packed = pack(lattices, states)
    assert packed.shape == (3, packed_bytes(shape, states))
    np.testing.assert_array_equal(unpack(packed, shape, states), lattices)


@quick
@given(
    shapes,
    st.sampled_from([(2, ()), (2, (0, 1)), (3, ()), (3, (0, 2)), (5, (0, 1, 2, 3, 4))]),
    st.integers(0, 99),
)
def test_counts_match_a_plain_count(shape, kind, seed):
    states, interchangeable = kind
    lattices = np.random.default_rng(seed).integers(states, size=(2, *shape))
    motifs = motifs_of(tuple(range(states)), interchangeable, len(shape))
    for lattice, counts in zip(lattices, motifs.count(pack(lattices, states), shape), strict=True):
        assert Counter(dict(zip(motifs.names, counts, strict=True))) == plain_count(
            lattice, interchangeable
        )


def test_too_many_patterns_are_refused():
    with pytest.raises(ValueError, match="too many local patterns"):
        motifs_of(tuple(range(200)), tuple(range(200)), 2)
