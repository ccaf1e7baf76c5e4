"""Failures that the command line reports in a line, without a traceback."""


class BadInput(ValueError):
    """The request cannot be carried out as written. No work has been done. Exit status 2."""


class RunFailed(RuntimeError):
    """Work stopped. What was finished is kept, and the same command resumes. Exit status 1."""
