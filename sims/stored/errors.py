"""How stored data is refused."""

from collections.abc import Iterable


class BadData(ValueError):
    """The files cannot be read as described. The message names the file, the row and the fix."""


def some(items: Iterable[object], most: int = 8) -> str:
    """A list short enough for a message."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f", ... ({len(names)} in all)" if len(names) > most else "")
