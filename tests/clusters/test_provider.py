"""Which jobs are waited for, given up and released. The test plays Ray, and Slurm is a stand-in."""

import json
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from ray.autoscaler.tags import TAG_RAY_USER_NODE_TYPE

from critsweep.clusters import lifecycle, slurm
from critsweep.clusters.demand import Demand
from critsweep.clusters.errors import ClusterError, NotNow
from critsweep.clusters.folder import ClusterFolder
from critsweep.clusters.provider import STRIKES, SlurmProvider
from tests.clusters import stand_in
from tests.clusters.stand_in import DRAINED, POLICY

SHIPPED = Path(__file__).parents[2] / "clusters" / "slurm.yaml"
SAMPLING, TRAINING = [{"CPU": 1, "cpu_node": 1}], [{"CPU": 1, "GPU": 0.25}]
OTHER_WORK = {"number": "99", "cluster": "home", "name": "mine", "state": "RUNNING"}
OTHER_WORK |= {"partition": "all", "where": "n1"}


class Head:
    """A provider, with the autoscaler's calls to it, and the site that it runs at."""

    def __init__(self, root, cpu=(), gpu=(), most=100, **site):
        self.site_file = root / "site.json"
        self.site_file.write_text(json.dumps(stand_in.SITE | site))
        config = yaml.safe_load(SHIPPED.read_text()) | {"max_workers": most}
        for name, options in {"cpu": cpu, "gpu": gpu}.items():
            config["available_node_types"][name]["node_config"].update(options)
        self.folder = ClusterFolder(root / "cluster")
        self.folder.create()
        self.folder.cluster_file.write_text(yaml.safe_dump(config))
        self.provider = SlurmProvider({"folder": self.folder.path, "home": str(root)}, "test")
        self.asks, self.idle, self.just_hired = SAMPLING + TRAINING, [], []
        gcs = SimpleNamespace(drain_node=lambda node, *_: (node not in self.just_hired, ""))
        self.provider.demand = lambda: Demand(self.asks, {name: name for name in self.idle}, gcs)

    @contextmanager
    def site(self):
        site = json.loads(self.site_file.read_text())
        yield site
        self.site_file.write_text(json.dumps(site))

    def launch(self, kind="cpu", times=1):
        """Returns the workers that Ray sees afterwards."""
        for _ in range(times):
            with suppress(ClusterError):
                self.provider.create_node({}, {TAG_RAY_USER_NODE_TYPE: kind}, 1)
        return self.look(kind)

    def look(self, kind="cpu"):
        return self.provider.non_terminated_nodes({TAG_RAY_USER_NODE_TYPE: kind})

    def start(self, node):
        """A CPU worker that runs on this node and has joined."""
        worker = self.launch()[-1]
        with self.site() as site:
            site["jobs"][-1] |= {"state": "RUNNING", "where": node}
        (self.folder.joined / worker).touch()
        return worker

    def jobs(self):
        with self.site() as site:
            return [job for job in site["jobs"] if job["state"] != "CANCELLED"]

    def rehearse(self):
        kind = self.folder.settings().node_types["cpu"]
        self.folder.queue.rehearse(kind.options, kind.clusters)

    @property
    def problem(self):
        return self.folder.problem_file.read_text() if self.folder.problem_file.exists() else None


@pytest.fixture(autouse=True)
def commands(tmp_path, monkeypatch):
    program = tmp_path / "stand_in"
    program.write_text(f"#!{sys.executable} -IS\n{Path(stand_in.__file__).read_text()}")
    program.chmod(0o755)
    for name in ("sbatch", "squeue", "scancel", "sinfo"):
        (tmp_path / name).symlink_to(program)
    monkeypatch.setenv("PATH", str(tmp_path))  # and nothing else, so no real Slurm is reached
    for name in ("SBATCH_CLUSTERS", "SLURM_CLUSTERS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(slurm, "RETRY_SECONDS", 0)


@pytest.mark.parametrize(
    "reason",
    [
        "QOSMaxCpuPerNode",
        "AssocMaxMemPerNode",
        "AssocMaxWallDurationPerJobLimit",
        "MaxMemPerLimit",
        "QOSNotAllowed",
        "AccountNotAllowed",
        # squeue prints a description in place of the last two, if the job has one.
        "Job's account not permitted to use this partition (all allows a not b)",
    ],
)
def test_a_job_that_breaks_a_limit_by_itself_ends_the_sweep(tmp_path, reason):
    head = Head(tmp_path, reasons={"all": reason})
    assert head.launch() == head.jobs() == []
    assert reason in head.problem


@pytest.mark.parametrize(
    "reason",
    [
        "InvalidAccount",  # Slurm 23.11 without accounting, until the backfill scheduler's turn
        "QOSMaxNodePerUserLimit",
        "AssocGrpCpuLimit",
        "PartitionDown",
        "ReqNodeNotAvail, Reserved for maintenance",
        "SomethingNew",
    ],
)
def test_a_job_that_may_yet_run_keeps_its_place(tmp_path, reason):
    head = Head(tmp_path, reasons={"all": reason}, jobs=[OTHER_WORK])
    assert head.launch() == head.look() == head.look() != []
    assert [job["number"] for job in head.jobs()] == ["99", "2"]
    assert head.problem is None


@pytest.mark.parametrize("afresh", ["QOSMaxCpuPerUserLimit", "Priority"])
def test_a_limit_on_all_of_a_users_jobs_when_none_runs(tmp_path, afresh):
    """The reason may be left from jobs that have just ended, which a new job shows."""
    head = Head(tmp_path, reasons={"all": "QOSMaxCpuPerUserLimit"}, jobs=[OTHER_WORK])
    workers = head.launch()
    with head.site() as site:
        site["jobs"][0]["state"], site["reasons"]["all"] = "CANCELLED", afresh
    head.look()
    if afresh == "Priority":
        assert (head.look(), len(head.jobs()), head.problem) == (workers, 1, None)
    else:
        assert head.look() == head.jobs() == []
        assert afresh in head.problem


def test_an_account_that_really_has_become_invalid(tmp_path):
    head = Head(tmp_path)
    head.launch()
    with head.site() as site:
        site["jobs"][0]["where"] = "(InvalidAccount)"
        site["refusals"]["all"] = ["", "Invalid account or account/partition combination specified"]
    head.look()
    assert head.look() == head.jobs() == []
    assert "Invalid account or" in head.problem


@pytest.mark.parametrize(
    ("options", "fits", "too_small"),
    [({"partition": "a,b"}, "a", "b"), ({"qos": "a,b"}, "all/a", "all/b")],
)
def test_one_of_several_choices_is_enough(tmp_path, options, fits, too_small):
    head = Head(tmp_path, options, reasons={fits: "Priority", too_small: "QOSMaxCpuPerJobLimit"})
    assert head.launch() == head.look() == head.look() != []
    assert [job["number"] for job in head.jobs()] == ["1"]
    assert head.problem is None


def test_a_job_that_fits_none_of_its_partitions_is_given_up_once_slurm_has_looked(tmp_path):
    head = Head(tmp_path, {"partition": "a,b"}, reasons={"b": "PartitionTimeLimit"})
    assert head.launch() == head.look() != []
    with head.site() as site:
        (undecided,) = (job for job in site["jobs"] if job["partition"] == "a")
        undecided["where"] = "(MaxMemPerLimit)"
    assert head.look() == head.jobs() == []
    assert "(MaxMemPerLimit) with --partition=a, and (PartitionTimeLimit) with" in head.problem


@pytest.mark.parametrize("way", ["clusters", "SBATCH_CLUSTERS", "SLURM_CLUSTERS"])
def test_jobs_on_other_clusters_are_followed_and_cancelled(tmp_path, monkeypatch, way):
    if way != "clusters":
        monkeypatch.setenv(way, "far")
    head = Head(tmp_path, {"clusters": "far"} if way == "clusters" else {}, {"clusters": "further"})
    first, second = head.launch(times=2)
    assert head.launch("gpu") == head.look("gpu") != []
    head.provider.terminate_node(first)
    assert [job.id for job in head.folder.queue.jobs()] == ["2;far", "1;further"]
    assert head.look() == [second]
    monkeypatch.delenv(way, raising=False)  # `ray down` may be typed in another shell
    lifecycle.stop(ClusterFolder(head.folder.path))
    assert head.jobs() == []


def test_the_local_cluster_may_be_named_too(tmp_path):
    head = Head(tmp_path, gpu={"clusters": "far,home"})
    head.launch()
    head.launch("gpu")
    assert len(head.look()) == len(head.look("gpu")) == 1
    assert len(head.jobs()) == 2


def test_a_misspelt_cluster_is_refused_and_forgotten(tmp_path):
    head = Head(tmp_path, {"clusters": "fra"})
    with pytest.raises(ClusterError, match="No cluster 'fra'"):
        head.rehearse()
    assert head.folder.queue.jobs() == []


@pytest.mark.parametrize("queued", [False, True])
def test_time_outs_end_nothing_and_leave_nothing(tmp_path, queued):
    head = Head(tmp_path, time_outs={"sbatch": STRIKES + 1}, queues_despite_time_out=queued)
    assert head.launch(times=STRIKES + 1) == head.jobs() == []
    assert head.problem is None
    assert "timed out" in head.folder.delay_file.read_text()
    assert len(head.launch()) == 1
    assert head.folder.delay_file.read_text() == ""


def test_stopping_outlasts_a_silent_controller(tmp_path, capsys):
    head = Head(tmp_path)
    head.launch()
    with head.site() as site:
        site["time_outs"] = {"squeue": 3, "scancel": 2}
    lifecycle.stop(head.folder)
    assert head.jobs() == []
    assert capsys.readouterr().err.count("Waiting for Slurm to answer") == 1


@pytest.mark.parametrize(
    "site",
    [
        {"refusals": {"all": ["", DRAINED]}},
        {"submit_limit": [1, "QOSMaxSubmitJobPerUserLimit"], "jobs": [OTHER_WORK]},
        {"submit_limit": [1, ""], "jobs": [OTHER_WORK]},  # older versions name no limit
        {"submit_limit": [0, "AssocGrpSubmitJobsLimit"]},  # filled by colleagues
    ],
)
def test_a_refusal_that_will_pass_is_waited_out(tmp_path, site):
    head = Head(tmp_path, **site)
    with pytest.raises(NotNow):
        head.rehearse()
    assert head.launch(times=STRIKES) == []
    assert head.problem is None
    assert "takes no 'cpu' jobs for now" in head.folder.delay_file.read_text()


@pytest.mark.parametrize(
    "site",
    [
        {"submit_limit": [0, "AssocMaxSubmitJobLimit"]},
        {"refusals": {"all": ["QOSMaxCpuPerUserLimit", POLICY]}, "jobs": [OTHER_WORK]},
    ],
)
def test_a_refusal_that_will_not_pass_ends_the_sweep(tmp_path, site):
    head = Head(tmp_path, **site)
    head.launch(times=STRIKES)
    assert POLICY in head.problem


def test_only_failures_in_a_row_count(tmp_path):
    head = Head(tmp_path)

    def fail_both_ways():
        with head.site() as site:
            site["refusals"]["all"] = ["", "Protocol authentication error"]
        head.launch()
        with head.site() as site:
            site["refusals"] = {}
        head.launch()
        with head.site() as site:
            site["jobs"][-1]["state"] = "CANCELLED"
        head.look()

    for _ in range(STRIKES):
        head.provider.terminate_node(head.start("n1"))
        fail_both_ways()
    assert head.problem is None
    for _ in range(STRIKES - 1):
        fail_both_ways()
    assert "they end before they join" in head.problem


@pytest.mark.parametrize(
    ("site", "kept"),
    [
        ({"reasons": {"gpu": "Resources"}}, ["n1"]),  # which has no GPU
        ({"reasons": {"gpu": "QOSMaxJobsPerUserLimit"}}, []),
        ({"submit_limit": [5, "QOSMaxSubmitJobPerUserLimit"]}, []),
        ({"most": 5}, []),
    ],
)
def test_idle_cpu_jobs_make_way_for_gpu_jobs(tmp_path, site, kept):
    head = Head(tmp_path, gpu={"partition": "gpu"}, **site)
    workers = {name: head.start(name[:2]) for name in ("n1", "n2", "n2 busy", "n2 just hired")}
    head.launch()  # still queued, and first in line for any place that comes free
    head.idle = [worker for name, worker in workers.items() if name != "n2 busy"]
    head.asks, head.just_hired = [], [workers["n2 just hired"]]
    assert len(head.look()) == 5, "a pause in the work releases nothing"
    head.asks = TRAINING
    head.launch("gpu", times=0 if "most" in site else 1)
    assert head.look() == [workers[name] for name in (*kept, "n2 busy", "n2 just hired")]
    assert sum(job["partition"] == "all" for job in head.jobs()) == len(kept) + 2
    assert head.problem is None
