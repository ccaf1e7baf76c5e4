"""Run presets through the command line, and print each one's wall time, CPU time and peak memory.

python benchmarks/presets.py OUT siamese-dp siamese-ising dann-potts compare-methods
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil


def measure(sweep, out):
    """Memory is the proportional set size of all processes, so shared libraries count once."""
    command = [sys.executable, "-P", "-c", "from critsweep.runner.cli import app; app()"]
    started, peak, cpu = time.monotonic(), 0, {}
    run = psutil.Popen([*command, "run", str(sweep), "--out", str(out)])
    while run.poll() is None:
        memory = 0
        for process in [run, *run.children(recursive=True)]:
            with suppress(psutil.Error):
                memory += process.memory_full_info().pss
                cpu[process.pid] = sum(process.cpu_times()[:2])
        peak = max(peak, memory)
        with suppress(psutil.TimeoutExpired):
            run.wait(3)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, run.args)
    return {"wall_s": time.monotonic() - started, "cpu_s": sum(cpu.values()), "peak_gb": peak / 1e9}


if __name__ == "__main__":
    for name in sys.argv[2:]:
        figures = measure(name, Path(sys.argv[1], Path(name).stem))
        print(name, *(f"{key}={value:.1f}" for key, value in figures.items()), flush=True)
