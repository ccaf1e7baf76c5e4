"""Slurm's commands. Every value travels as one argument, never through a shell."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from critsweep.clusters.errors import ClusterError

# By default Slurm accepts a job that exceeds a limit, and leaves it queued with one of these
# reasons (man squeue, "Job reason codes").
HOPELESS = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config)|BadConstraints|Invalid(Account|QOS)|Max\w+PerJob|QOSMin"
)


@dataclass(frozen=True)
class Job:
    """A line of `squeue`. `where` is the node of a running job, or why a queued one waits."""

    id: str
    state: str
    partition: str
    time_left: str
    where: str

    @property
    def hopeless(self) -> bool:
        """Whether the job waits for something that no amount of waiting brings."""
        return self.state == "PENDING" and HOPELESS.search(self.where) is not None


def submit(script: str, options: Sequence[str], environment: Mapping[str, str]) -> str:
    """Queue a batch script and return its job id."""
    return _call("sbatch", "--parsable", *options, text=script, env=environment).split(";")[0]


def rehearse(options: Sequence[str]) -> None:
    """Raise if Slurm would reject a job with these options. Nothing is queued."""
    _call("sbatch", "--test-only", *options, text="#!/bin/sh\n")


def queue(job_name: str) -> list[Job]:
    """This user's jobs of that name, until they have left their nodes."""
    listing = _call(
        "squeue", "--all", "--noheader", *_selection(job_name), "--format=%i|%T|%P|%L|%R"
    )
    return [Job(*line.split("|", 4)) for line in listing.splitlines()]


def cancel(job_name: str, ids: Sequence[str] = ()) -> None:
    """Cancel this user's jobs of that name: those in `ids`, or all."""
    try:
        _call("scancel", "--quiet", *_selection(job_name), *ids)
    except ClusterError:
        # Even with --quiet, scancel fails on the id of a job that has just ended.
        active = {job.id for job in queue(job_name) if job.state != "COMPLETING"}
        if active & set(ids or active):
            raise


def compute_node_address() -> str:
    """The name or address by which Slurm reaches one of its compute nodes."""
    return _call("sinfo", "--noheader", "--Node", "--format=%o").partition("\n")[0].strip()


def _selection(job_name: str) -> list[str]:
    return [f"--user={os.getuid()}", f"--name={job_name}"]


def _call(*command: str, text: str = "", env: Mapping[str, str] | None = None) -> str:
    # Defaults such as SQUEUE_STATES or SCANCEL_INTERACTIVE would hide jobs or wait for an answer.
    kept = {
        name: value
        for name, value in (env or os.environ).items()
        if not name.startswith(("SQUEUE_", "SCANCEL_", "SINFO_"))
    }
    try:
        done = subprocess.run(command, input=text, env=kept, capture_output=True, text=True)
    except FileNotFoundError:
        raise ClusterError(
            f"`{command[0]}` is not on the PATH. Run this on a login node of the Slurm cluster."
        ) from None
    if done.returncode:
        raise ClusterError(done.stderr.strip() or f"{command[0]} exited with {done.returncode}")
    return done.stdout.strip()
