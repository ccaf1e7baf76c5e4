"""Clears up after a local Ray whose driver was killed.

Most of Ray dies with the driver, but its agents try for a minute to report that, and its folder
stays. This file runs as a script, so that the waiting process imports next to nothing.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def janitor(scratch: str, processes: Iterable[psutil.Process]) -> Iterator[None]:
    """If this process dies within the block, kill `processes` and delete `scratch`."""
    command = [sys.executable, "-P", __file__, scratch, *(str(each.pid) for each in processes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as waiting:
        try:
            yield
        finally:
            waiting.kill()


def _wait_and_clear(scratch: str, *pids: str) -> None:
    # psutil notes each start time, and later refuses to signal a process that reuses the id.
    processes = []
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            processes.append(psutil.Process(int(pid)))
    sys.stdin.read()  # returns when the driver's end of the pipe closes
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=2)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _wait_and_clear(*sys.argv[1:])
