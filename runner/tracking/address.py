"""Where MLflow keeps a sweep's runs, and the settings that it is reached with."""

import os
from importlib.metadata import entry_points
from pathlib import Path
from urllib.parse import quote, urlsplit

from critsweep.runner.config.schema import Tracking
from critsweep.runner.errors import BadInput

DATABASE, ARTIFACTS = "mlflow.db", "mlflow-artifacts"
_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
_SCHEMES = {"http", "https", "databricks", *_DATABASES}
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # MLflow's own retries last minutes, and can create a run twice. The tracker looks first.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


def tracking_uri(root: Path, tracking: Tracking) -> str:
    named = tracking.uri or os.environ.get("MLFLOW_TRACKING_URI")
    if named and (flaw := _flaw(named)):
        # The address itself is not repeated: it may hold a password.
        raise BadInput(f"{'tracking.uri' if tracking.uri else 'MLFLOW_TRACKING_URI'}: {flaw}")
    return named or sqlite(root / DATABASE)


def _flaw(uri: str) -> str | None:
    """What is wrong with an address, as far as can be told without contacting it."""
    try:
        parts = urlsplit(uri)
        scheme, has_host = parts.scheme.partition("+")[0], parts.hostname and parts.port != 0
    except ValueError:
        return "its host or port is malformed"
    plugins = {plugin.name for plugin in entry_points(group="mlflow.tracking_store")}
    if uri != "databricks" and scheme not in _SCHEMES | plugins:
        return "expected a server or a database, such as http://HOST:5000 or sqlite:////PATH"
    if scheme in ("http", "https") and not has_host:
        return "it names no host"
    return None


def is_database(uri: str) -> bool:
    """A server keeps figures itself. With a bare database, they stay in the output folder."""
    return uri.startswith(_DATABASES)


def sqlite(path: Path) -> str:
    return f"sqlite:///{quote(str(path))}"
