"""MLflow's own UI on a folder's store, for the one who started it."""

import json
import os
import secrets
import shutil
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from critsweep.runner.errors import BadInput
from critsweep.runner.store.folder import read_owner
from critsweep.runner.tracking import database
from critsweep.runner.tracking.address import ARTIFACTS, DATABASE, sqlite

_HOST = "127.0.0.1"


def serve_ui(root: Path, port: int) -> int:
    """Print a private link, and serve it on loopback until interrupted. Returns the exit status."""
    experiment = read_owner(root).sweep.tracking.experiment
    with _listen(port) as listener, TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        path, token = _database(root, Path(scratch)), secrets.token_hex(24)
        number = database.experiment_id(path, experiment)
        settings = {
            "listener": listener.fileno(),
            "token": token,
            "store": sqlite(path),
            "artifacts": (root / ARTIFACTS).as_uri(),
            "page": f"#/experiments/{number}/runs?workflowType=machine_learning",
            "scratch": scratch,
        }
        # MLflow's server keeps its store in globals and in the environment, where it would
        # redirect the caller's next sweep. So it gets a process, which ends when its input closes.
        with subprocess.Popen(
            [sys.executable, "-P", "-Wignore", "-m", "critsweep.runner.tracking.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env={name: value for name, value in os.environ.items() if "MLFLOW_" not in name},
            start_new_session=True,  # Ctrl-C is for this process
            text=True,
        ) as server:
            assert server.stdin and server.stdout
            print(json.dumps(settings), file=server.stdin, flush=True)
            if server.stdout.readline():
                _print_privately(f"http://{_HOST}:{listener.getsockname()[1]}/?token={token}")
            return server.wait()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise BadInput(f"cannot use port {port}: {reason}. Choose another with --port.") from None


def _database(root: Path, scratch: Path) -> Path:
    """The folder's database or, if that cannot be written, a copy, with the figures' addresses."""
    path = root / DATABASE
    rebuild = "`critsweep run` or `critsweep report` rebuilds it"
    if not path.is_file():
        raise BadInput(f"{root} holds no {DATABASE}. Unless the sweep named a server, {rebuild}.")
    read_only = not (os.access(root, os.W_OK) and os.access(path, os.W_OK))
    try:
        if read_only:
            for file in root.glob(f"{DATABASE}*"):  # with the journal of a write that was cut short
                shutil.copyfile(file, scratch / file.name)
            path = scratch / DATABASE
        if not database.is_sound(path):
            raise BadInput(f"{root / DATABASE} is damaged. {rebuild}.")
        database.relocate(path, root)
    except (OSError, sqlite3.Error) as error:
        raise BadInput(f"cannot open {root / DATABASE}: {error}") from None
    if read_only:
        path.chmod(stat.S_IRUSR)  # better to refuse a note than to lose it with the copy
        print(f"{root} is read-only, so the UI can change nothing.")
    return path


def _print_privately(link: str) -> None:
    with suppress(OSError):  # a log, as in `critsweep ui DIR > ui.log`, is often open to all
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), stat.S_IRUSR | stat.S_IWUSR)
    print(f"Open this link, and keep it to yourself. Ctrl-C stops the UI.\n{link}", flush=True)
