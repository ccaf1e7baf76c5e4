"""How busy the default sweep of the Ising model would keep many workers.

python benchmarks/many_workers.py OUT [CORE_HOURS [WORKERS]]

The study itself chooses the jobs, and those that steer it are really done, in a few minutes. The
long chains are only costed, by a power law through real ones, and the fit of their ratios is taken
to confirm the guess. Each batch is then dealt to the workers, longest job first.
"""

import heapq
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
from ratios import at_least
from without_ray import compute_plain

from critsweep.runner.execution.in_process import InProcess
from critsweep.runner.methods.costs import WORKER_START_SECONDS
from critsweep.runner.methods.order_parameter.critical_chains import CriticalChains
from critsweep.runner.methods.order_parameter.long_chain import LongChain

OUT = Path(sys.argv[1])
HOURS, WORKERS = (*map(float, sys.argv[2:]), *(1000, 256)[len(sys.argv) - 2 :])
REAL_SIZES, FIT_SECONDS = 96, 1

costs, batches = {}, []  # for a sample of each size; and each batch's jobs
really_make, really_do, really_move = LongChain.make, InProcess._do, CriticalChains._move


def make(chain, store):
    if chain.size <= REAL_SIZES and chain.size not in costs:
        really_make(chain, store)
        costs[chain.size] = (note := store.note(chain.key))["work"] / note["count"]
        return
    sizes = sorted(costs)[-3:]
    law = np.polyfit(np.log(sizes), np.log([costs[size] for size in sizes]), 1)
    each = costs.get(chain.size) or np.exp(np.polyval(law, np.log(chain.size)))
    store.save(chain.key, chain.note(chain.count * each))


def do(executor, jobs, done):
    really_do(executor, sorted(jobs, key=lambda job: getattr(job, "size", 0)), done)
    notes = [executor.store.note(job.key) for job in jobs]
    batches.append([note.get("work") or note["seconds"] + WORKER_START_SECONDS for note in notes])


def move(chains, guess, sizes):
    chains.guess = guess
    return really_move(chains, guess, sizes)


def tallied(chains):
    confirmed.answer = 1 / chains.guess.point
    return {}


def makespan(jobs):
    workers = [0.0] * int(WORKERS)
    for seconds in sorted(jobs, reverse=True):
        heapq.heappushpop(workers, workers[0] + seconds)
    return max(workers) + FIT_SECONDS


confirmed = SimpleNamespace(fit=SimpleNamespace(remaining=0))
with (
    mock.patch.object(LongChain, "make", make),
    mock.patch.object(InProcess, "_do", do),
    mock.patch.multiple(CriticalChains, _move=move, _tallied=tallied),
    mock.patch(f"{CriticalChains.__module__}.locate", lambda _: confirmed),
):
    if (OUT / "store").exists():
        raise SystemExit(f"{OUT} exists, and its jobs would not be counted")
    record = compute_plain({"cpu_minutes": 60 * HOURS, "systems": [{"model": "ising"}]}, OUT)

busy, elapsed = sum(map(sum, batches)), sum(map(makespan, batches))
print(f"{sum(map(len, batches))} jobs in {len(batches)} batches, up to L = ", end="")
print(
    f"{max(record.systems[0].shapes)}: {busy / 3600:.0f} core-hours in {elapsed / 3600:.1f} hours"
)
for jobs in sorted(batches, key=lambda jobs: sum(jobs) / WORKERS - makespan(jobs))[:5]:
    print(f"  idle for {makespan(jobs) - sum(jobs) / WORKERS:.0f} s in a batch of {len(jobs)}")
at_least(0.8, f"{WORKERS:.0f} workers, busy / all", busy, elapsed * WORKERS)
