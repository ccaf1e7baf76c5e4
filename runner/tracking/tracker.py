"""MLflow. Only the driver writes, and writing the same thing twice changes nothing."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from critsweep.runner.config.schema import Tracking
from critsweep.runner.store.files import atomically, digest
from critsweep.runner.tracking.address import ARTIFACTS, DATABASE, ENVIRONMENT, sqlite, tracking_uri

_FOLDER, _IDENTITY, _CONTENT = "critsweep.folder", "critsweep.identity", "critsweep.content"
_TIMESTAMP = "critsweep.timestamp"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """One MLflow run. Its parameters are its identity."""

    name: str
    parameters: Mapping[str, Any]
    metrics: Mapping[str, Sequence[float | None]] = field(default_factory=dict)  # by step
    tags: Mapping[str, str] = field(default_factory=dict)
    artifacts: Sequence[Path] = ()
    parent: "Run | None" = None


@dataclass(frozen=True)
class _Written:
    run_id: str
    timestamp: int  # of the metrics last written in full, in milliseconds
    content: str | None = None
    finished: bool = False


class Tracker:
    """Writes on a thread of its own, so that a slow or absent server never holds up the sweep."""

    def __init__(self, root: Path, folder_id: str, tracking: Tracking) -> None:
        self.root, self.folder_id, self.tracking = root, folder_id, tracking
        self.uri = tracking_uri(root, tracking)
        self._local = self.uri == sqlite(root / DATABASE)
        self._thread = ThreadPoolExecutor(1)
        self._client: Any = None
        self._known: dict[str, _Written] = {}  # by identity
        self._submitted, self._failing = 0, False
        for name, value in ENVIRONMENT.items():
            os.environ.setdefault(name, value)

    def has_store(self) -> bool:
        return not self._local or (self.root / DATABASE).exists()

    def submit(self, runs: Callable[[], Sequence[Run]]) -> Future[None]:
        self._submitted += 1
        return self._thread.submit(self._write_all, runs, self._submitted)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _write_all(self, runs: Callable[[], Sequence[Run]], number: int) -> None:
        if self._failing and number < self._submitted:
            # Each attempt may wait for a timeout. A sweep's last submission holds every run.
            raise ConnectionError("skipped, since MLflow is failing and newer runs are waiting")
        for last_try in (False, True):
            try:
                if self._client is None:
                    self._connect()
                for run in runs():
                    self._write(run)
            except Exception:
                self._client = None  # a write may have landed unseen, so read the runs again
                if last_try:
                    if not self._failing:
                        log.exception("MLflow could not be written")
                    self._failing = True
                    raise
            else:
                self._failing = False
                return

    def _connect(self) -> None:
        from mlflow import MlflowClient

        if not self.has_store():
            # A database whose creation was cut short can never be opened, so build it aside.
            with atomically(self.root / DATABASE) as temporary:
                _create_database(temporary, self._artifacts)
        client = MlflowClient(self.uri)
        name = self.tracking.experiment
        if experiment := client.get_experiment_by_name(name):
            self._experiment = experiment.experiment_id
        else:
            served = self.uri.startswith(("http", "databricks"))
            self._experiment = client.create_experiment(name, None if served else self._artifacts)
        self._known, token = {}, None
        while True:
            query = f"tags.`{_FOLDER}` = '{self.folder_id}'"
            page = client.search_runs([self._experiment], query, page_token=token)
            for run in page:
                self._remember(run)
            if not (token := page.token):
                break
        self._client = client

    def _remember(self, run: Any) -> None:
        info, tags = run.info, run.data.tags
        timestamp = int(tags.get(_TIMESTAMP, info.start_time))
        written = _Written(info.run_id, timestamp, tags.get(_CONTENT), info.status == "FINISHED")
        self._known[tags[_IDENTITY]] = written

    @property
    def _artifacts(self) -> str:
        return (self.root / ARTIFACTS).as_uri()

    def _run_id(self, run: Run) -> str:
        identity = digest(run.parameters)
        if identity not in self._known:
            tags = {_FOLDER: self.folder_id, _IDENTITY: identity}
            if run.parent:
                tags["mlflow.parentRunId"] = self._run_id(run.parent)
            self._remember(self._client.create_run(self._experiment, tags=tags, run_name=run.name))
        return self._known[identity].run_id

    def _write(self, run: Run) -> None:
        run_id, identity = self._run_id(run), digest(run.parameters)
        content = digest(run.metrics, run.tags, [path.name for path in run.artifacts])
        known = self._known[identity]
        timestamp = known.timestamp
        if known.content != content:
            # Not the clock's time: MLflow drops a repeated metric only if its timestamp is equal.
            timestamp += 1
            self._log(run_id, run, timestamp, {_CONTENT: content, _TIMESTAMP: str(timestamp)})
        if not known.finished:
            self._client.set_terminated(run_id)
        self._known[identity] = _Written(run_id, timestamp, content, finished=True)

    def _log(self, run_id: str, run: Run, timestamp: int, marks: Mapping[str, str]) -> None:
        from mlflow.entities import Metric, Param, RunTag

        for path in run.artifacts:
            self._client.log_artifact(run_id, str(path))
        self._client.log_batch(
            run_id,
            metrics=[
                Metric(name, value, timestamp, step)
                for name, values in run.metrics.items()
                for step, value in enumerate(values)
                if value is not None
            ],
            params=[Param(name, str(value)) for name, value in run.parameters.items()],
            tags=[RunTag(name, value) for name, value in {**run.tags, **marks}.items()],
        )


def _create_database(path: Path, artifacts: str) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(sqlite(path), artifacts).engine.dispose()
