"""Failures that the command line reports in a line, without a traceback."""

import difflib
from collections.abc import Callable, Iterable
from typing import Any


class BadInput(ValueError):
    """The request cannot be carried out as written. No work has been done. Exit status 2."""


class RunFailed(RuntimeError):
    """Work stopped. What was finished is kept, and the same command resumes. Exit status 1."""


class Damaged(RunFailed):
    def __init__(self, file: object) -> None:
        super().__init__(f"{file} is damaged or missing. Run the sweep again, which remakes it.")


def suggestion(word: object, choices: Iterable[str]) -> str:
    options = sorted(choices)
    close = difflib.get_close_matches(str(word).lower(), options, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(options)}."


def check_each(field: str, check: Callable[[Any], object], values: Iterable[Any]) -> None:
    for value in values:
        try:
            check(value)
        except ValueError as error:
            raise BadInput(f"{field}: {error}") from None
