"""Failures that the command line reports in a line, without a traceback."""

import traceback
from pathlib import Path


class BadInput(ValueError):
    """The request cannot be carried out as written. No work has been done. Exit status 2."""


class RunFailed(RuntimeError):
    """Work stopped. What was finished is kept, and the same command resumes. Exit status 1."""


def describe(error: BaseException, source: str) -> str:
    """An exception's type and message, and the last line of the file `source` that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == source]
    where = f" ({Path(source).name}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {error}{where}"
