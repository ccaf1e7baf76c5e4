"""Keeping MLflow abreast of a folder. Only the driver writes."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from critsweep.runner.config.schema import Tracking
from critsweep.runner.errors import Damaged
from critsweep.runner.store.files import digest, read_json, write_json
from critsweep.runner.tracking import database
from critsweep.runner.tracking.address import ARTIFACTS, DATABASE, ENVIRONMENT, sqlite, tracking_uri
from critsweep.runner.tracking.writer import Run as Run
from critsweep.runner.tracking.writer import Writer

_RECEIPT = ".tracked"  # what MLflow held when the results were last recorded in full
log = logging.getLogger(__name__)


class Tracker:
    """Writes on a thread of its own, so that a slow or absent server never holds up the sweep."""

    def __init__(self, root: Path, folder_id: str, tracking: Tracking) -> None:
        self.root, self.folder_id, self.tracking = root, folder_id, tracking
        self.uri = tracking_uri(root, tracking)
        self._own = self.uri == sqlite(root / DATABASE)
        self._thread = ThreadPoolExecutor(1)
        self._writer: Writer | None = None
        self._submitted, self._failing = 0, False
        for name, value in ENVIRONMENT.items():
            os.environ.setdefault(name, value)

    def submit(self, runs: Callable[[], Sequence[Run]]) -> Future[None]:
        self._submitted += 1
        return self._thread.submit(self._write_all, runs, self._submitted)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def keep_receipt(self) -> None:
        """Call once every run has been written."""
        runs = sorted(self._connected().active_runs())
        write_json(self.root / _RECEIPT, {"own": self._own, "files": self._files(), "runs": runs})

    def is_complete(self) -> bool:
        """Whether MLflow still holds all that the receipt lists. Call before submitting."""
        receipt, path = self._receipt(), self.root / DATABASE
        if receipt.get("files") != self._files():
            return False
        runs = set(receipt["runs"])
        try:
            if not self._own:
                return runs <= self._connected().active_runs()
            name = self.tracking.experiment
            return database.is_sound(path) and runs <= database.active_runs(path, name)
        except Exception:
            return not self._own  # finished results need no server, so one that is down can wait

    def has_address(self) -> bool:
        """False if the runs went to a server or database, whose address is not stored or given."""
        own_before = self._receipt().get("own", (self.root / ARTIFACTS).exists())
        return not self._own or own_before or (self.root / DATABASE).exists()

    def _receipt(self) -> dict[str, Any]:
        try:
            return read_json(self.root / _RECEIPT)
        except Damaged:
            return {}

    def _files(self) -> str:
        """Changes if the folder moves, or loses a figure."""
        figures = (path for path in (self.root / ARTIFACTS).rglob("*") if path.is_file())
        return digest(str(self.root), sorted((str(path), path.stat().st_size) for path in figures))

    def _connected(self) -> Writer:
        if self._writer is None:
            self._writer = Writer(self.uri, self.tracking.experiment, self.root, self.folder_id)
        return self._writer

    def _write_all(self, runs: Callable[[], Sequence[Run]], number: int) -> None:
        if self._failing and number < self._submitted:
            # Each attempt may wait for a timeout. A sweep's last submission holds every run.
            raise ConnectionError("skipped, since MLflow is failing and newer runs are waiting")
        for last_try in (False, True):
            try:
                writer = self._connected()
                for run in runs():
                    writer.write(run)
            except Exception:
                self._writer = None  # a write may have landed unseen, so read the runs again
                if last_try:
                    if not self._failing:
                        log.exception("MLflow could not be written")
                    self._failing = True
                    raise
            else:
                self._failing = False
                return
