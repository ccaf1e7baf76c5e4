"""Child processes that never outlive their parent, and are ended by id alone."""

import ctypes
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import psutil

PR_SET_PDEATHSIG = 1


def on_parent_death(number: signal.Signals) -> Callable[[], object]:
    """A `preexec_fn` that has Linux signal the child when its parent dies, even by SIGKILL."""
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(PR_SET_PDEATHSIG, int(number))


def end_tree(process: psutil.Process, grace: float) -> None:
    """Ask a process to end; after `grace` seconds, kill what is left of it and its descendants."""
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        process.terminate()
        psutil.wait_procs([process], timeout=grace)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        psutil.wait_procs(family, timeout=2)


def run_attached(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Run a command to its end, passing signals on, and return its status as a shell would."""
    # In a session of its own it gets Ctrl-C once, from here, and this process lives to clean up.
    child = subprocess.Popen(
        command,
        env=environment,
        start_new_session=True,
        preexec_fn=on_parent_death(signal.SIGKILL),
    )
    before = {
        number: signal.signal(number, lambda received, _: child.send_signal(received))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        status = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return status if status >= 0 else 128 - status
