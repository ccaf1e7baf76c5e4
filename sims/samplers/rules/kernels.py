"""A rule's table, as Boolean operations on rows of bits.

A site has a row for each state but the first. A change needs, in each run, a uniform number below
some threshold. Those comparisons are read from a pool at a random place, which costs one load: in
each bit's column, the pool holds every rank once, and the site's random word supplies the digits
beyond the rank. So each run obeys the rule exactly. Two runs' random bits are correlated by about
2%, of either sign.
"""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from critsweep.sims.declared.absorbing import Activity
from critsweep.sims.declared.lattices import Place
from critsweep.sims.declared.rule import Cases, Rule
from critsweep.sims.samplers.generated.compiling import Kernel
from critsweep.sims.samplers.generated.tracing import (
    INT,
    LANES,
    WORD,
    Array,
    Value,
    Variable,
    counter,
    lanes,
    loop,
    when,
    where,
)

RUNS = 32 * LANES
COUNTED_SITES = 255  # as many as a byte can count
NEVER, ALWAYS = -1, -2
_RANK_BITS, _FINE_BITS = 12, 20
_POOL = (1 << _RANK_BITS) + LANES

# For each of a rule's `cases`, each case and each next state: the number of the threshold below
# which the site takes that state or an earlier one.
Plan = tuple[tuple[tuple[int, ...], ...], ...]


@functools.cache
def _ranks() -> np.ndarray:
    columns = np.tile(np.arange(1 << _RANK_BITS, dtype=np.int16), (32, 1))
    return np.resize(np.random.default_rng(0).permuted(columns, axis=1).T, (_POOL, 32))


def pools(thresholds: np.ndarray) -> np.ndarray:
    """For each threshold: the comparisons with its rank rounded down, then up, then the rest."""
    whole, fine = np.divmod(np.round(thresholds * 2.0**32).astype(np.int64), 1 << _FINE_BITS)
    bounds = (whole[:, None] + [0, 1]).astype(np.int16)
    bits = np.packbits(_ranks() < bounds[..., None, None], bitorder="little").view(np.int32)
    return np.column_stack([bits.reshape(len(whole), 2 * _POOL), fine]).astype(np.int32).ravel()


def neighbours(rule: Rule, index: int) -> Place:
    """All that one site of the cell reads, itself first."""
    mine = [cases for cases in rule.cases if cases.index == index]
    return mine[0].own, *sorted({s for cases in mine for g in cases.groups for s in g.sites})


def _any(rows: Iterable[Value]) -> Value:
    return functools.reduce(operator.or_, rows, lanes(0, INT))


class _Site:
    """Traces which runs meet each case, at the site whose neighbours `row` lists."""

    def __init__(self, rule: Rule, index: int, bits: Array, row: Array) -> None:
        self.holds: dict[Any, list[Value]] = {}
        for n, site in enumerate(neighbours(rule, index)):
            planes = [(bits + row[n]).row(plane * LANES) for plane in range(rule.spin.q - 1)]
            self.holds[site] = [~_any(planes), *planes]
        self.exactly = functools.cache(self._exactly)

    def _exactly(self, sites: Place, state: int) -> list[Value]:
        """For each count, the runs in which so many of the sites hold the state."""
        if not sites:
            return [lanes(-1, INT)]
        here, before, none = self.holds[sites[0]][state], self.exactly(sites[1:], state), _any(())
        pairs = zip([*before, none], [none, *before], strict=True)
        return [same & ~here | fewer & here for same, fewer in pairs]

    def meets(self, cases: Cases, chosen: Iterable[int]) -> Value:
        def one(case: int) -> Value:
            columns = zip(cases.columns, cases.counts[case], strict=True)
            counts = (self.exactly(group.sites, state)[n] for (group, state), n in columns)
            return functools.reduce(operator.and_, counts, lanes(-1, INT))

        chosen = list(chosen)
        own = self.holds[cases.own][cases.state]
        return own if len(chosen) == len(cases.counts) else own & _any(map(one, chosen))


def _at_site(
    rule: Rule, bits: Array, table: Array, site: Value, act: Callable[[_Site, int, Value], None]
) -> None:
    """A row of the table is a site's index in its cell, and then where its neighbours are."""
    width = 1 + max(len(neighbours(rule, index)) for index in range(rule.lattice.cell_sites))
    row = table + site * width
    for index in range(rule.lattice.cell_sites):
        with when((row[0] * (rule.lattice.cell_sites > 1)).equals(index)):
            act(_Site(rule, index, bits, row + 1), index, row[1])


def _random_word(state: Variable) -> Value:
    """SplitMix64."""
    state.value = x = state.value + (0x9E3779B97F4A7C15 - 2**64)
    x = (x ^ (x >> 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    x = (x ^ (x >> 27)) * (0x94D049BB133111EB - 2**64)
    return x ^ (x >> 31)


@functools.lru_cache(64)
def advance_kernel(rule: Rule, plan: Plan) -> Kernel:
    """All sites at once go from each layer of `bits` to the next, round and round. In continuous
    time there is one layer, and a step is one attempt at a random site."""
    q = rule.spin.q

    def update(source: Array, target: Array, table: Array, pool: Array, n: Value, u: Value) -> None:
        def below(threshold: int) -> Value:
            if threshold == ALWAYS:
                return lanes(-1, INT)
            own = pool + threshold * (2 * _POOL + 1)
            rank = u & ((1 << _RANK_BITS) - 1)
            return own.row(where((u >> _RANK_BITS) < own[2 * _POOL], rank + _POOL, rank))

        def change(site: _Site, index: int, offset: Value) -> None:
            arriving: list[list[Value]] = [[] for _ in range(q)]
            for cases, rows in list(zip(rule.cases, plan, strict=True))[index * q :][:q]:
                left = site.holds[cases.own][cases.state]
                for state in sorted({change.after for change in cases.changes}):
                    column = np.array(rows)[:, state]
                    taken = left & _any(
                        site.meets(cases, np.flatnonzero(column == each)) & below(each)
                        for each in sorted(set(column.tolist()) - {NEVER})
                    )
                    arriving[state].append(taken)
                    left = left ^ taken
                arriving[cases.state].append(left)
            for plane in range(q - 1):
                (target + offset)[plane * LANES] = _any(arriving[plane + 1])

        _at_site(rule, source, table, n, change)

    def advance(
        bits: Array,
        table: Array,
        pool: Array,
        seed: Array,
        sites: Value,
        steps: Value,
        first: Value,
        layers: Value,
    ) -> None:
        state, layer = Variable(seed[0].to(WORD) << 32 | seed[1].to(WORD)), Variable(first)
        with loop(steps):
            if not rule.parallel:
                word = _random_word(state)
                site = ((word >> 32) * sites.to(WORD) >> 32).to(INT)
                update(bits, bits, table, pool, site, word.to(INT))
                return
            source, stride = layer.value, sites * ((q - 1) * LANES)
            layer.value = target = where((source + 1).equals(layers), 0, source + 1)
            ends = bits + source * stride, bits + target * stride
            with loop(sites) as site:
                update(*ends, table, pool, site, _random_word(state).to(INT))

    return Kernel(advance)


@functools.lru_cache(64)
def count_kernel(rule: Rule, activity: Activity) -> Kernel:
    """Counts active sites in bytes, as [block of sites, bit of the byte, word, byte]."""

    def count(bits: Array, table: Array, out: Array, sites: Value, blocks: Value) -> None:
        site = counter()
        with loop(blocks) as block:
            totals = [Variable(lanes(0, INT)) for _ in range(8)]

            def add(seen: _Site, index: int, _: Value) -> None:
                mine = (pair for pair in zip(rule.cases, activity, strict=True))
                active = _any(seen.meets(c, np.flatnonzero(a)) for c, a in mine if c.index == index)
                for bit, total in enumerate(totals):
                    total.value += (active >> bit) & 0x01010101

            left = sites - site.value
            with loop(where(left < COUNTED_SITES, left, COUNTED_SITES)):
                _at_site(rule, bits, table, site.value, add)
                site.value += 1
            for bit, total in enumerate(totals):
                out[(block * 8 + bit) * LANES] = total.value

    return Kernel(count)


@Kernel
def copy_runs(bits: Array, sources: Array, targets: Array, rows: Value, pairs: Value) -> None:
    with loop(pairs) as pair:
        source, target = sources[pair], targets[pair]
        with loop(rows) as n:
            row = bits + n * LANES
            word = row[target >> 5]
            differs = ((row[source >> 5] >> (source & 31)) ^ (word >> (target & 31))) & 1
            row[target >> 5] = word ^ (differs << (target & 31))


@Kernel
def transpose(
    bits: Array, rows: Array, buffer: Array, out: Array, words: Value, runs: Value, stride: Value
) -> None:
    """Each run's bits of the listed rows, side by side: `words` of them, `stride` from the next
    run's. Squares of 32 × 32 bits are turned by swapping ever smaller corners, a cache line of
    squares at a time."""
    done = counter()
    with loop((words + (LANES - 1)) >> 4):
        left = words - done.value
        line = where(left < LANES, left, LANES)
        with loop(line) as word:
            square = [bits.row((rows + (done.value + word) * 32)[n]) for n in range(32)]
            for step in (16, 8, 4, 2, 1):
                mask = sum(1 << n for n in range(32) if not n & step)
                for n in (n for n in range(32) if not n & step):
                    swap = ((square[n] >> step) ^ square[n + step]) & mask
                    square[n], square[n + step] = square[n] ^ swap << step, square[n + step] ^ swap
            for n, row in enumerate(square):
                buffer[word * RUNS + n * LANES] = row
        with loop(runs) as run:
            source, target = buffer + ((run & 31) * LANES + (run >> 5)), out + run * stride
            with loop(line) as word:
                target[done.value + word] = source[word * RUNS]
        done.value += LANES
