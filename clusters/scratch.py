"""A temporary folder for one Ray node."""

import os
import tempfile

# A socket's path may have 103 bytes on macOS. Ray's own part takes up to 68, and ours 12.
_LONGEST_ROOT = 23


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Private to this user, and with a path short enough for Ray's sockets."""
    root = tempfile.gettempdir()
    short = root if len(os.fsencode(root)) <= _LONGEST_ROOT else "/tmp"
    return tempfile.TemporaryDirectory(prefix="cs-", dir=short, ignore_cleanup_errors=True)
