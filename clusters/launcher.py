"""What `ray submit`, `ray up` and `ray down` drive: a head on this machine, workers in Slurm.

Ray composes shell commands for a rented machine, among them `ray stop` and `sudo shutdown -h now`.
Here the head is a login node, so none of them is ever run. The user's wishes are read from the
parsed command line instead, which also keeps the script's arguments exactly as they were typed.
"""

import logging
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import yaml
from filelock import FileLock
from ray.autoscaler import tags as ray_tags
from ray.autoscaler._private.util import hash_launch_conf
from ray.autoscaler.command_runner import CommandRunnerInterface
from ray.autoscaler.node_provider import NodeProvider

from critsweep.clusters import lifecycle
from critsweep.clusters.cluster_file import ClusterFile
from critsweep.clusters.errors import ClusterError, NotNow
from critsweep.clusters.folder import ClusterFolder, write_atomically
from critsweep.clusters.node import HEAD_ID
from critsweep.clusters.provider import autoscaling_config
from critsweep.clusters.slurm import patiently

COMMANDS = {"submit", "up", "down", "get-head-ip"}
# Ray's hidden older names for the same commands.
ALIASES = {"create-or-update": "up", "teardown": "down"}


@contextmanager
def _plain_errors(status: int) -> Iterator[None]:
    """End with the message alone, which Ray's command line would bury in a traceback."""
    try:
        yield
    except (ClusterError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(status)


class SlurmLauncher(NodeProvider):
    """The provider named in the cluster file."""

    @staticmethod
    def fillout_available_node_types_resources(cluster_config: dict[str, Any]) -> dict[str, Any]:
        """Supply the keys that Ray insists on and gives external providers no default for."""
        return {
            "file_mounts": {},
            "cluster_synced_files": [],
            "initialization_commands": [],
            # Never run; Ray warns unless it finds these words.
            "head_start_ray_commands": ["# ray start --autoscaling-config"],
            **cluster_config,
        }

    @_plain_errors(status=2)
    def __init__(self, provider_config: dict[str, Any], cluster_name: str) -> None:
        super().__init__(provider_config, cluster_name)
        context = click.get_current_context(silent=True)
        name = (context.command.name or "").replace("_", "-") if context else ""
        self.command = ALIASES.get(name, name)
        if context is None or self.command not in COMMANDS:
            raise ClusterError(
                "A Slurm cluster file works with `ray submit`, `ray up` and `ray down`. "
                "Its head is this machine, so run other commands directly."
            )
        self.flags = context.params
        if any(self.flags.get(flag) for flag in ("tmux", "screen", "port_forward")):
            raise ClusterError(
                "The head is this machine: run `ray submit` inside tmux or screen yourself, "
                "and forward ports with ssh."
            )
        # Read afresh: Ray's cached copy lies in /tmp, where it may be another user's.
        self.settings = ClusterFile.read(Path(self.flags["cluster_config_file"]), cluster_name)
        if self.flags.get("max_workers") is not None:
            self.settings.config["max_workers"] = self.flags["max_workers"]
        self.folder = ClusterFolder(self.settings.shared_folder / cluster_name)
        self.was_up = lifecycle.is_up(self.folder)
        # Otherwise `ray up` announces a collection that does not take place.
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        # It warns of legacy fields that Ray itself adds for every external provider.
        logging.getLogger("ray.autoscaler._private.util").setLevel(logging.ERROR)
        if self.command == "submit" and not Path(self.flags["script"]).is_file():
            raise ClusterError(f"There is no script {self.flags['script']}.")

    def non_terminated_nodes(self, tag_filters: dict[str, str]) -> list[str]:
        if tag_filters.get(ray_tags.TAG_RAY_NODE_KIND) == ray_tags.NODE_KIND_WORKER:
            with _plain_errors(status=1):
                return [job.id for job in patiently(self.folder.queue.jobs, "list the jobs")]
        # `ray submit` starts the head that it needs, so for it there always is one.
        return [HEAD_ID] if self.command == "submit" or lifecycle.is_up(self.folder) else []

    def node_tags(self, node_id: str) -> dict[str, str]:
        """The head's tags, as Ray would have set them: it never finds the head out of date."""
        config = self.settings.config
        head = config["head_node_type"]
        node_config = config["available_node_types"][head]["node_config"]
        return {
            ray_tags.TAG_RAY_NODE_KIND: ray_tags.NODE_KIND_HEAD,
            ray_tags.TAG_RAY_NODE_STATUS: ray_tags.STATUS_UP_TO_DATE,
            ray_tags.TAG_RAY_USER_NODE_TYPE: head,
            ray_tags.TAG_RAY_LAUNCH_CONFIG: hash_launch_conf(node_config, config.get("auth", {})),
        }

    def set_node_tags(self, node_id: str, tags: dict[str, str]) -> None:
        """Ray records its progress in setting up a remote machine; there is none to keep."""

    def is_terminated(self, node_id: str) -> bool:
        return node_id not in self.non_terminated_nodes({})

    def internal_ip(self, node_id: str) -> str:
        head = self.folder.head()
        return head.address.rpartition(":")[0] if head else ""

    external_ip = internal_ip

    def prepare_for_head_node(self, cluster_config: dict[str, Any]) -> dict[str, Any]:
        """`ray up` on a running cluster updates its node types and leaves its sweeps running."""
        if self.command == "up" and self.was_up:
            self._configure(self.folder)
        return cluster_config

    def create_node(self, node_config: dict[str, Any], tags: dict[str, str], count: int) -> None:
        self._start_named()

    @_plain_errors(status=1)
    def terminate_node(self, node_id: str) -> None:
        if node_id == HEAD_ID:
            lifecycle.stop(self.folder)
        else:
            patiently(lambda: self.folder.queue.cancel([node_id]), f"cancel job {node_id}")

    def get_command_runner(self, *_: Any, **__: Any) -> CommandRunnerInterface:
        return LoginNodeRunner(self)

    @_plain_errors(status=1)
    def submit(self) -> int:
        """Run the submitted script, on the named cluster or on one of its own."""
        arguments = self.flags["script_args"] or shlex.split(self.flags["args"] or "")
        script = [self.flags["script"], *arguments]
        if self.flags["start"] and not self.flags["stop"]:
            self._start_named()
        elif not self.was_up:
            with lifecycle.private_cluster(self.settings.shared_folder, self.cluster_name) as own:
                self._configure(own)
                lifecycle.start_head(own, self.settings.head_address, outlive=False)
                status = lifecycle.run_script(own, script)
            return lifecycle.conclude(own, status)
        try:
            return lifecycle.run_script(self.folder, script)
        finally:
            if self.flags["stop"]:
                lifecycle.stop(self.folder)

    @_plain_errors(status=1)
    def _start_named(self) -> None:
        self.folder.create()
        with FileLock(self.folder.path / "start.lock"):
            self._configure(self.folder)
            if not lifecycle.is_up(self.folder):
                lifecycle.stop(self.folder)  # Jobs of a head that was killed may still be queued.
                lifecycle.start_head(self.folder, self.settings.head_address, outlive=True)

    @_plain_errors(status=2)
    def _configure(self, folder: ClusterFolder) -> None:
        """Hand the settings to a cluster, unless Slurm rejects a node type for good."""
        folder.create()
        for kind in self.settings.node_types.values():
            try:
                folder.queue.rehearse(kind.options, kind.clusters)
            except NotNow as error:
                print(f"Slurm takes no {kind.name!r} jobs for now:\n{error}", file=sys.stderr)
            except ClusterError as error:
                raise ClusterError(
                    f"Slurm rejects the node type {kind.name!r} ({shlex.join(kind.options)}):\n"
                    f"{error}\nCorrect it in {self.flags['cluster_config_file']}, "
                    "or set its max_workers to 0."
                ) from None
        write_atomically(folder.cluster_file, yaml.safe_dump(self.settings.config))
        scaling = autoscaling_config(self.settings, folder)
        write_atomically(folder.autoscaling_file, yaml.safe_dump(scaling))


class LoginNodeRunner(CommandRunnerInterface):
    """Runs the submitted script, and none of the commands that Ray hands it."""

    def __init__(self, launcher: SlurmLauncher) -> None:
        self.launcher = launcher

    def run(self, cmd: str | None = None, exit_on_fail: bool = False, **_: Any) -> str:
        # Ray sets exit_on_fail for the user's command, and for none of its setup steps.
        if exit_on_fail and self.launcher.command == "submit":
            sys.exit(self.launcher.submit())
        return ""

    def run_rsync_up(self, source: str, target: str, options: Any = None) -> None:
        """Nothing is copied: the script runs where it lies, on a shared file system."""
