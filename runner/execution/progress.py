"""One progress display on the terminal. Everything else that is printed goes to the log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from datetime import timedelta
from pathlib import Path

from rich import progress as widgets
from rich.console import Console

from critsweep.runner.store.files import write_json
from critsweep.runner.store.folder import LOG, PROGRESS
from critsweep.sims.pace import slowness

_SECONDS_BETWEEN_SAVES = 1
_SECONDS_BETWEEN_LINES = 30  # where output is a file, and cannot be redrawn


class Progress:
    """Counts nominal CPU seconds done against the plan's, and mirrors its state for `status`."""

    def __init__(self, root: Path, bar: widgets.Progress, planned: float, workers: int) -> None:
        self.root, self.bar, self.planned, self.workers = root, bar, planned, workers
        self.task = bar.add_task("Starting", total=1, left="")
        self.started = time.monotonic()
        self.saved = self.printed = -float("inf")
        self.worked = self.skipped = self.queued = 0.0
        self.stage, self.jobs, self.jobs_done = "Starting", 0, 0

    def begin(self, stage: str, jobs: int = 0, seconds: float = 0) -> None:
        self.stage, self.jobs, self.jobs_done, self.queued = stage, jobs, 0, seconds
        self.saved = -float("inf")
        self.advance(0)

    def say(self, message: str) -> None:
        """A line that the user must see, such as why the cluster keeps them waiting."""
        self.bar.console.print(message, markup=False, emoji=False, soft_wrap=True)

    def skip(self, seconds: float) -> None:
        self.skipped += seconds

    def advance(self, seconds: float, jobs: int = 0) -> None:
        self.worked += seconds
        self.queued -= seconds
        self.jobs_done += jobs
        now = time.monotonic()
        remaining = max(self.planned - self.skipped - self.worked, self.queued, 0)
        # Trust the plan's pace at first, and the measured one as work accumulates.
        prior = 0.1 * self.planned + 1
        elapsed = now - self.started + slowness() * prior / self.workers
        left = remaining * elapsed / (self.worked + prior)
        fraction = 1 - remaining / (remaining + self.worked + self.skipped + 1e-9)
        label = f"{self.stage} {self.jobs_done}/{self.jobs}" if self.jobs else self.stage
        forecast = f"about {timedelta(seconds=round(left))} left"
        self.bar.update(self.task, description=label, completed=fraction, left=forecast)
        if now - self.saved > _SECONDS_BETWEEN_SAVES:
            self.saved = now
            with suppress(OSError):  # a full disk is for the work itself to report
                state = {"stage": label, "fraction": fraction, "seconds_left": left}
                write_json(self.root / PROGRESS, state)
        if self.bar.disable and now - self.printed > _SECONDS_BETWEEN_LINES:
            self.printed = now
            self.bar.console.print(f"{label}, {fraction:.0%}, {forecast}")


@contextmanager
def showing(root: Path, planned: float, workers: int, quiet: bool) -> Iterator[Progress]:
    console = Console(file=sys.stderr, quiet=quiet, highlight=False)
    bar = widgets.Progress(
        widgets.SpinnerColumn(),
        widgets.TextColumn("{task.description:<22}"),
        widgets.BarColumn(20),
        widgets.TimeElapsedColumn(),
        widgets.TextColumn("{task.fields[left]}"),
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        refresh_per_second=4,
        disable=not (console.is_terminal or console.is_jupyter),
    )
    with (root / LOG).open("a", buffering=1, encoding="utf-8") as log, bar:
        handler, logger = logging.StreamHandler(log), logging.getLogger("critsweep")
        logger.addHandler(handler)
        with redirect_stdout(log), redirect_stderr(log):
            try:
                yield Progress(root, bar, planned, workers)
            except Exception:
                logger.exception("The run failed")
                raise
            finally:
                logger.removeHandler(handler)
