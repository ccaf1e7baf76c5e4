"""Phase diagrams against known answers, and what a point costs beside a separate system.

    python benchmarks/diagrams.py OUT [blume-capel] [cost] [refined] [ashkin-teller]

Each leaves a sweep's folder in OUT, with its report, and resumes from it. The times are true only
of a first run. Jobs run in one process, without Ray or MLflow.
"""

import argparse
import shutil
import time
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from without_ray import run_plain

from critsweep.runner.store.outputs import write_results

BLUME_CAPEL = {"model": "blume-capel", "across": {"D": [0, 2.1]}}
ASHKIN_TELLER = {"model": "ashkin-teller", "across": {"K4": [0, 2]}}
# From strip transfer matrices, with their errors.
REFERENCES = {0: (1.693556, 5e-6), 1: (1.397297, 5e-6), 1.9: (0.7652, 3e-4)}


def timed(system, root, **settings):
    started = time.process_time()
    record, systems = run_plain(settings | {"systems": [system]}, root)
    write_results(root, systems, record)
    return systems[0].methods[0], time.process_time() - started


def show(found, seconds, exact=lambda at: None):
    for point in found.boundary:
        estimate, pull = point.transition.critical_point, ""
        if known := exact(point.at):
            pull = f"{(estimate.value - known[0]) / np.hypot(estimate.error, known[1]):+.1f}σ"
        print(f"{point.name} | {point.at:.5f} | {estimate} | {point.transition.order} | {pull}")
    print(f"{len(found.boundary)} points in {seconds:.0f} s.", *found.warnings)
    print(*found.details["changes_of_kind"], sep="\n")


def self_dual(coupling):
    """The Ashkin-Teller line up to K₄ = K, where sinh(2/T) = exp(−2K₄/T)."""
    return coupling <= 1 and (brentq(lambda t: np.sinh(2 / t) - np.exp(-2 * coupling / t), 1, 5), 0)


def blume_capel(out, seed):
    found, seconds = timed(BLUME_CAPEL, out / "blume-capel", seed=seed)
    show(found, seconds, REFERENCES.get)
    for cut in found.details["cuts"]:
        if cut["held"] == "D" and cut["at"] > 2:
            print(f"D = {cut['at']:.4f}: {cut['order']}")


def cost(out, seed):
    """CPU time goes as 1/error², so each is scaled to the diagram's error."""
    found, _ = timed(BLUME_CAPEL, out / "blume-capel", seed=seed)
    points = [p for p in found.boundary if p.transition.order == "continuous" and not p.at_error]
    ratios = []
    for n, point in enumerate(points[1:-1:2]):
        system, root = {"model": "blume-capel", "D": point.at}, out / f"separate-{n}"
        shutil.rmtree(root, ignore_errors=True)
        alone, seconds = timed(system, root, seed=seed + 1, cpu_minutes=0.25)
        ours = point.transition.critical_point
        ratios.append(seconds * (alone.critical_point.error / ours.error) ** 2)
        print(f"D = {point.at:.4f} | {ours} | alone {alone.critical_point} in {seconds:.0f} s")
    print(f"A separate system needs {np.exp(np.log(ratios).mean()):.0f} s for a point's error.")


def refined(out, seed):
    shutil.copytree(out / "blume-capel", root := out / "refined", dirs_exist_ok=True)
    before = {path: path.stat().st_mtime_ns for path in root.glob("store/*/*")}
    show(*timed(BLUME_CAPEL, root, seed=seed, cpu_minutes=12))
    again = sum(path.stat().st_mtime_ns != was for path, was in before.items())
    print(f"Of {len(before)} files, {again} were made again.")


def ashkin_teller(out, seed):
    show(*timed(ASHKIN_TELLER, out / "ashkin-teller", seed=seed), self_dual)


def main():
    studies = {f.__name__.replace("_", "-"): f for f in (blume_capel, cost, refined, ashkin_teller)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("studies", nargs="*")
    parser.add_argument("--seed", type=int, default=2028)
    options = parser.parse_args()
    for name in options.studies or studies:
        print(f"\n{name}")
        studies[name](options.out.resolve(), options.seed)


if __name__ == "__main__":
    main()
