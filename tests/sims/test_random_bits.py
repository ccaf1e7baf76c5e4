import numpy as np
import pytest
from scipy import stats

from critsweep.sims.samplers.kernels.random_bits import (
    LANES,
    fill_bernoulli,
    fill_words,
    next_word,
    seed_lanes,
)
from critsweep.sims.samplers.kernels.simd import WIDTH


def xoshiro256pp(state, count):
    """The published recurrence, in Python integers."""
    mask = 2**64 - 1
    s = [int(word) for word in state]

    def rotate(word, by):
        return (word << by | word >> (64 - by)) & mask

    for _ in range(count):
        yield (rotate((s[0] + s[3]) & mask, 23) + s[0]) & mask
        shifted = s[1] << 17 & mask
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = rotate(s[3], 45)


def test_every_lane_is_xoshiro_and_continues_across_calls():
    lanes = seed_lanes(np.random.default_rng(0))
    expected = [list(xoshiro256pp(lanes[lane::LANES], 9)) for lane in range(WIDTH)]
    words = np.empty((2, 4 * WIDTH), np.uint64)
    for half in words:
        fill_words(lanes, half)
    drawn = words.reshape(-1, WIDTH).T.tolist()
    assert [[*row, next_word(lanes, lane)] for lane, row in enumerate(drawn)] == expected


def bernoulli(p, words=2**18):
    out = np.empty(words, np.uint64)
    fill_bernoulli(seed_lanes(np.random.default_rng(1)), p, out)
    return out


@pytest.mark.parametrize("p", [1e-5, 0.1, 0.5, 0.6447, 1 - 1e-5])
def test_bits_have_the_right_probability(p):
    words = bernoulli(p)
    ones = int(np.bitwise_count(words).sum())
    assert stats.binomtest(ones, 64 * len(words), p).pvalue > 1e-3


@pytest.mark.parametrize("lag", [1, WIDTH, LANES])
def test_bits_are_independent_within_and_between_words(lag):
    p, words = 0.3, bernoulli(0.3)
    assert np.bitwise_count(words).var() == pytest.approx(64 * p * (1 - p), rel=0.012)
    assert np.bitwise_count(words[lag:] & words[:-lag]).mean() / 64 == pytest.approx(p**2, abs=4e-4)


def test_certainties_are_certain():
    assert not bernoulli(0.0).any()
    assert not (~bernoulli(1.0)).any()
