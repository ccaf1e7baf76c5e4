"""A folder's own MLflow database, read with sqlite3 because MLflow takes seconds to import."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from critsweep.runner.store.files import atomically
from critsweep.runner.tracking.address import ARTIFACTS

# MLflow records where figures are as absolute addresses. This is the part that moves with a folder.
IN_A_FOLDER = re.compile(rf"file:.*/{ARTIFACTS}(?=/|$)")
_ADDRESSES = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
}
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}  # or no such table


def is_sound(database: Path) -> bool:
    try:
        return (
            database.is_file()
            and _column(database, "PRAGMA integrity_check(1)") == ["ok"]
            and bool(_column(database, "SELECT version_num FROM alembic_version"))
        )
    except sqlite3.DatabaseError as error:
        # A database that is only locked or out of reach must not be replaced.
        if error.sqlite_errorcode & 0xFF not in _DAMAGE:
            raise
        return False
    except UnicodeDecodeError:  # SQLite's complaint quotes the damaged bytes
        return False


def active_runs(database: Path, experiment: str) -> set[str]:
    query = """SELECT run_uuid FROM runs JOIN experiments USING (experiment_id)
        WHERE experiments.name = ? AND runs.lifecycle_stage = 'active'"""
    return set(_column(database, query, experiment))


def experiment_id(database: Path, name: str) -> int:
    """Of the experiment with this name or, if it was renamed or deleted, the newest."""
    query = """SELECT experiment_id FROM experiments
        ORDER BY lifecycle_stage = 'active' DESC, name = ? DESC, experiment_id DESC"""
    return _column(database, query, name)[0]


def relocate(database: Path, root: Path) -> None:
    """Point at the figures in `root`, wherever the folder was when they were recorded."""
    if database.stat().st_nlink > 1:  # after `cp -al`, the original has the very same file
        with atomically(database) as temporary:
            shutil.copy(database, temporary)
    here = (root / ARTIFACTS).as_uri()
    locations = _column(database, "SELECT artifact_location FROM experiments")
    recorded = {found[0] for location in locations if (found := IN_A_FOLDER.match(location))}
    with closing(_connect(database)) as connection, connection:
        for there in recorded - {here}:
            for table, column in _ADDRESSES.items():
                update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                connection.execute(update, (there, here))


def _column(database: Path, query: str, *values: str) -> list[Any]:
    with closing(_connect(database)) as connection:
        return [row[0] for row in connection.execute(query, values)]


def _connect(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(database, timeout=20)
