"""Settings that keep Ray from contacting any address that its user did not name."""

import secrets
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from critsweep.clusters.environment import variables

# Enough for a driver that joins a cluster which somebody else started.
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head still posts that reports are disabled. This scheme fails before any socket opens.
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    # Otherwise Ray finds its own address by pointing a socket at a public DNS server. With this,
    # a node listens on loopback unless it is given an address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would upload the working folder and build a second environment.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}


def offline_settings(home: Path) -> dict[str, str | None]:
    """Furnish the private folder `home`; return the variables to set, or unset where None."""
    token = home / ".ray" / "auth_token"
    if not token.exists():
        token.parent.mkdir(mode=0o700, exist_ok=True)
        token.touch(mode=0o600)
        token.write_text(secrets.token_hex(32))
        # Without this file a head asks three cloud metadata addresses where it runs, even with
        # usage statistics off (usage_lib.get_cluster_config_to_report).
        (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        **QUIET,
        "HOME": str(home),
        # Packages from `pip install --user` are found through HOME.
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(token),
        "RAY_AUTH_TOKEN": None,
    }


@contextmanager
def offline(home: Path) -> Iterator[None]:
    """Keep the Ray started inside this block on loopback, and out of the user's home.

    `home` is an empty private folder, which stands in for `~`. Shut Ray down before leaving.
    """
    with ray_environment(offline_settings(home)):
        yield


@contextmanager
def ray_environment(settings: Mapping[str, str | None]) -> Iterator[None]:
    """Apply `settings` to the environment and to an already imported Ray, then undo them."""
    try:
        with variables(settings):
            _reread_environment()
            yield
    finally:
        _reread_environment()


def _reread_environment() -> None:
    """Refresh what Ray reads only once: two constants, its C++ settings and the token."""
    if "ray" not in sys.modules:
        return
    from ray._private import ray_constants as constants
    from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

    constants.ENABLE_RAY_CLUSTER = constants.env_bool(
        constants.ENABLE_RAY_CLUSTERS_ENV_VAR, not constants.IS_WINDOWS_OR_OSX
    )
    constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = constants.env_bool(
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV", True
    )
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
