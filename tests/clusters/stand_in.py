"""sbatch, squeue, scancel and sinfo, for what the testbed's Slurm cannot be made to do.

A link to this file under each name acts on `site.json` beside it. The behaviour follows Slurm's
sbatch.c, squeue.c, scancel's opt.c, acct_policy.c and job_scheduler.c, and the words slurm_errno.c.
"""

import json
import os
import sys

POLICY = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
TIMED_OUT = "Socket timed out on send/recv operation"
DRAINED = "Required partition not available (inactive or drain)"
SITE = {
    "jobs": [],
    "clusters": ["home", "far", "further"],
    "reasons": {},  # what a job waits for, by its partition, or by `partition/qos`
    "refusals": {},  # by partition: the limit's name, if any, and the error
    "submit_limit": [1000, ""],
    "time_outs": {},  # by command: how many of its next calls the controller does not answer
    "queues_despite_time_out": False,
}


def fail(*lines):
    sys.exit("\n".join(f"{program}: error: {line}" for line in lines if line))


def sbatch():
    partitions, qos = options.get("partition", "all").split(","), options.get("qos")
    if silent and not site["queues_despite_time_out"]:
        fail(f"Batch job submission failed: {TIMED_OUT}")
    if all(partition in site["refusals"] for partition in partitions):
        limit, error = site["refusals"][partitions[0]]
        fail(limit, f"Batch job submission failed: {error}")
    if len(here) >= site["submit_limit"][0]:
        fail(site["submit_limit"][1], f"Batch job submission failed: {POLICY}")
    if "test-only" in options:  # which overlooks every limit that only keeps a job queued
        return
    # A job has one reason, from the last choice that the scheduler looked at.
    choice = partitions[-1] + (f"/{qos.split(',')[-1]}" if qos else "")
    number = str(1 + sum(job["cluster"] == cluster for job in site["jobs"]))
    site["jobs"].append(
        {"number": number, "cluster": cluster, "name": options["job-name"], "state": "PENDING"}
        | {"partition": ",".join(partitions), "where": f"({site['reasons'].get(choice, 'None')})"}
    )
    if silent:
        fail(f"Batch job submission failed: {TIMED_OUT}")
    print(f"{number};{cluster}" if named else number)


def squeue():
    if silent:
        sys.exit(f"slurm_load_jobs error: {TIMED_OUT}")
    if named:
        print(f"CLUSTER: {cluster}")
    for job in selected:
        print(job["number"], job["state"], job["partition"], "4:00:00", job["where"], sep="|")


def scancel():
    if silent:
        fail(f"slurm_load_jobs error: {TIMED_OUT}")
    for job in selected:
        if not numbers or job["number"] in numbers:
            job["state"] = "CANCELLED"


def sinfo():
    print("n1|(null)\nn2|gpu:2")


if __name__ == "__main__":
    folder, program = os.path.split(sys.argv[0])
    options = dict(word[2:].partition("=")[::2] for word in sys.argv[1:] if word[0] == "-")
    numbers = [word for word in sys.argv[1:] if word[0] != "-"]
    variables = ["SBATCH_CLUSTERS"] * (program == "sbatch") + ["SLURM_CLUSTERS"]
    named = options.get("clusters") or next(filter(None, map(os.getenv, variables)), "")
    cluster = named.split(",")[-1] or "home"
    with open(f"{folder}/site.json", "r+") as file:  # noqa: PTH123, as pathlib is slow to import
        site = json.load(file)
        if cluster not in site["clusters"]:
            fail(f"No cluster '{cluster}' known by database.")
        here = [j for j in site["jobs"] if j["cluster"] == cluster and j["state"] != "CANCELLED"]
        selected = [job for job in here if job["name"] == options.get("name", job["name"])]
        if silent := site["time_outs"].get(program, 0):
            site["time_outs"][program] -= 1
        try:
            globals()[program]()
        finally:
            file.seek(0)
            json.dump(site, file)
            file.truncate()
