"""The command line, timed from outside."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CRITSWEEP = Path(sys.executable).with_name("critsweep")


class Usage(NamedTuple):
    seconds: float
    gigabytes: float  # at the peak, over all its processes, less the files that they map


def usage(*arguments):
    started, peak = time.monotonic(), 0
    run = psutil.Popen([CRITSWEEP, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while run.poll() is None:
        memory = 0
        with suppress(psutil.Error):
            for process in [run, *run.children(recursive=True)]:
                info = process.memory_info()
                memory += info.rss - info.shared
        peak = max(peak, memory)
        with suppress(psutil.TimeoutExpired):
            run.wait(min(1, (time.monotonic() - started) / 10))
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, run.args)
    return Usage(time.monotonic() - started, peak / 1e9)
