"""Advances all of a sweep's studies together, so that each batch of jobs is as wide as can be."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from critsweep.runner.execution.jobs import Job, Study, Trial
from critsweep.runner.execution.progress import Progress
from critsweep.runner.store.chunks import Chunk
from critsweep.runner.store.files import Store

Name = TypeVar("Name", bound=Hashable)


class Workers(Protocol):
    def sample(self, chunks: Sequence[Chunk], done: Callable[[Chunk], None]) -> None: ...

    def train(
        self,
        trials: Sequence[Trial],
        stepped: Callable[[Trial], None],
        done: Callable[[Trial], None],
    ) -> None: ...


def conduct(
    studies: Mapping[Name, Study],
    store: Store,
    workers: Workers,
    progress: Progress,
    trial_done: Callable[[Name, Trial], None],
) -> dict[Name, dict[str, Any]]:
    """Returns each study's record."""
    records: dict[Name, dict[str, Any]] = {}
    waiting: dict[Name, list[Job]] = {name: [] for name in studies}
    while True:
        for name in list(waiting):
            waiting[name] = [job for job in waiting[name] if not store.has(job.key)]
            try:
                while not waiting[name]:
                    for job in next(studies[name]):
                        if store.has(job.key):
                            progress.skip(_worth(job, store))
                        else:
                            waiting[name].append(job)
            except StopIteration as finished:
                records[name] = finished.value
                del waiting[name]
        if not waiting:
            return {name: records[name] for name in studies}
        jobs = {job.key: job for batch in waiting.values() for job in batch}.values()
        # Sampling goes first, so that the studies' trials gather into one Tune experiment.
        if chunks := [job for job in jobs if isinstance(job, Chunk)]:
            progress.begin("Sampling", len(chunks), sum(chunk.seconds for chunk in chunks))
            workers.sample(chunks, lambda chunk: progress.advance(_worth(chunk, store), jobs=1))
        else:
            owners = {job.key: name for name, batch in waiting.items() for job in batch}
            trials = [job for job in jobs if not isinstance(job, Chunk)]
            _train(trials, owners, workers, progress, trial_done)


def _worth(job: Job, store: Store) -> float:
    # The default method's plan is a budget, which it spends in the sampler's own nominal units.
    if isinstance(job, Chunk) and job.keep == "motifs":
        return store.note(job.key)["work"] * job.lattice.pace
    return job.seconds


def _train(
    trials: list[Trial],
    owners: Mapping[str, Name],
    workers: Workers,
    progress: Progress,
    trial_done: Callable[[Name, Trial], None],
) -> None:
    left = {trial.key: trial.seconds for trial in trials}

    def stepped(trial: Trial, share: float = 0.2, jobs: int = 0) -> None:
        # How many steps a search takes is not known, so each counts for a share of what is left.
        progress.advance(share * left[trial.key], jobs)
        left[trial.key] *= 1 - share

    def done(trial: Trial) -> None:
        stepped(trial, share=1, jobs=1)
        trial_done(owners[trial.key], trial)

    progress.begin("Training", len(trials), sum(left.values()))
    workers.train(trials, stepped, done)
