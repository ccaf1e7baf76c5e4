"""The 10-state Potts model at its first-order transition: do both starts find both phases?

python benchmarks/coexistence.py [SIZE] [CALLS]
"""

import math
import sys
import time

import numpy as np

from critsweep.sims.spin_models import Potts

Q = 10
T_C = 1 / math.log(1 + math.sqrt(Q))
MIDDLE_ENERGY = -(1 + 1 / math.sqrt(Q))  # halfway between the phases, by duality


def main(size: int = 60, calls: int = 16) -> None:
    begin = time.process_time()
    weights, trips = [], 0.0
    for seed in range(calls):
        samples = Potts(Q).sample(size, T_C, 1000, np.random.default_rng(seed))
        assert samples.energy is not None
        # The first half comes from the ordered start and the second from the disordered one.
        weights.append((samples.energy < MIDDLE_ENERGY).reshape(2, -1).mean(1))
        trips += float(samples.notes["round_trips"])
    print(
        f"L = {size}: {calls} calls, {trips:g} round trips, {time.process_time() - begin:.0f} CPU s"
    )
    print(f"Weight of the ordered phase (q / (q + 1) = {Q / (Q + 1):.3f} on a large lattice)")
    for start, weight in zip(("ordered", "disordered"), np.transpose(weights), strict=True):
        print(f"  {start} start: {weight.mean():.3f} ± {weight.std(ddof=1) / math.sqrt(calls):.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
