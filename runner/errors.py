"""Failures that the command line reports in a line, without a traceback."""

from collections.abc import Callable, Iterable
from typing import Any

from critsweep.sims.spelling import suggestion as suggestion


class BadInput(ValueError):
    """The request cannot be carried out as written. No work has been done. Exit status 2."""


class RunFailed(RuntimeError):
    """Work stopped. What was finished is kept, and the same command resumes. Exit status 1."""


class Damaged(RunFailed):
    def __init__(self, file: object) -> None:
        super().__init__(f"{file} is damaged or missing. Run the sweep again, which remakes it.")


def check_each(field: str, check: Callable[[Any], object], values: Iterable[Any]) -> None:
    for value in values:
        try:
            check(value)
        except ValueError as error:
            raise BadInput(f"{field}: {error}") from None
