"""MLflow's own UI, on a folder's store."""

import os
import subprocess
import sys
from pathlib import Path

from critsweep.runner.errors import BadInput
from critsweep.runner.tracking.address import ARTIFACTS, DATABASE, ENVIRONMENT, sqlite


def serve_ui(root: Path, port: int) -> int:
    """Serve a folder's MLflow store on loopback until interrupted. Returns the exit status."""
    if not (root / DATABASE).is_file():
        raise BadInput(f"{root} holds no {DATABASE}. If its sweep named a server, open that.")
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", "127.0.0.1"]
    command += ["--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    command += ["--backend-store-uri", sqlite(root / DATABASE)]
    command += ["--default-artifact-root", (root / ARTIFACTS).as_uri()]
    # Its job runners are a dozen processes that viewing has no use for.
    environment = os.environ | ENVIRONMENT | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return subprocess.run(command, env=environment).returncode
