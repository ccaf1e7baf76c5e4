"""Advances all of a sweep's studies together, so that each batch of jobs is as wide as can be."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

from critsweep.runner.config.sweep import Sweep
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Executor, Job, Stage, Trial
from critsweep.runner.execution.progress import Progress
from critsweep.runner.methods.method import Method
from critsweep.runner.store.chunks import Chunk
from critsweep.runner.store.files import Store
from critsweep.runner.store.record import MethodRecord, StudyRecord, SweepRecord, SystemRecord
from critsweep.runner.store.versions import versions


@dataclass
class Study:
    system: System
    method: Method
    stages: Stage[StudyRecord]
    waiting: list[Job] = field(default_factory=list)
    record: StudyRecord | None = None

    def advance(self, store: Store, progress: Progress, skip: Callable[[Job], None]) -> None:
        """Up to the next batch that has a job left to do."""
        self.waiting = [job for job in self.waiting if not store.has(job.key)]
        try:
            while not self.waiting and self.record is None:
                batch = next(self.stages)
                self.system.prepare(
                    store, [job for job in batch if isinstance(job, Chunk)], progress
                )
                for job in batch:
                    (skip if store.has(job.key) else self.waiting.append)(job)
        except StopIteration as finished:
            self.record = finished.value


def compute(
    sweep: Sweep,
    store: Store,
    executor: Executor,
    progress: Progress,
    trained: Callable[[Study, Trial], None] = lambda study, trial: None,
) -> SweepRecord:
    """Do the missing work."""
    studies = [Study(s, m, m.study(s, store)) for s, m in product(sweep.systems, sweep.methods)]
    counted: set[str] = set()  # methods share chunks

    def worth(job: Job) -> float:
        if job.key in counted:
            return 0
        counted.add(job.key)
        return job.spent(store) if isinstance(job, Chunk) else job.seconds

    while True:
        for study in studies:
            study.advance(store, progress, lambda job: progress.skip(worth(job)))
        if not (jobs := {job.key: (job, study) for study in studies for job in study.waiting}):
            break
        # Sampling goes first, so that the studies' trials gather into one Tune experiment.
        if chunks := [job for job, _ in jobs.values() if isinstance(job, Chunk)]:
            progress.begin("Sampling", len(chunks), sum(chunk.seconds for chunk in chunks))
            executor.sample(chunks, lambda chunk: progress.advance(worth(chunk), jobs=1))
        else:
            trials = [(job, study) for job, study in jobs.values() if not isinstance(job, Chunk)]
            _train(trials, executor, progress, trained)
    systems = [_record(s, [study for study in studies if study.system is s]) for s in sweep.systems]
    return SweepRecord(sweep=sweep.settings.public(), versions=versions(), systems=systems)


def _train(
    trials: list[tuple[Trial, Study]],
    executor: Executor,
    progress: Progress,
    trained: Callable[[Study, Trial], None],
) -> None:
    left = {trial.key: trial.seconds for trial, _ in trials}
    owners = {trial.key: study for trial, study in trials}

    def stepped(trial: Trial, share: float = 0.2, jobs: int = 0) -> None:
        # How many steps a search takes is not known, so each counts for a share of what is left.
        progress.advance(share * left[trial.key], jobs)
        left[trial.key] *= 1 - share

    def done(trial: Trial) -> None:
        stepped(trial, share=1, jobs=1)
        trained(owners[trial.key], trial)

    progress.begin("Training", len(trials), sum(left.values()))
    longest_first = sorted((trial for trial, _ in trials), key=lambda trial: -trial.seconds)
    executor.train(longest_first, stepped, done)


def _record(system: System, studies: list[Study]) -> SystemRecord:
    model, done = system.model, [(study.method, study.record) for study in studies if study.record]
    sizes = {size for _, record in done for size in record.sizes()}
    return SystemRecord(
        name=system.name,
        model=model.description,
        control=model.control,
        states=model.states,
        site_values=model.site_table.tolist(),
        lattice=model.lattice,
        interchangeable=tuple(map(int, model.definition.interchangeable)),
        components=0 if model.states else math.prod(model.spin_axes),
        range=system.range,
        shapes={size: model.shape(size) for size in sorted(sizes)},
        methods=[
            MethodRecord(
                name=method.name,
                kind=type(method).__name__,
                identity=method.identity,
                versions=(method.version, model.version),
                study=record.model_dump(),
            )
            for method, record in done
        ],
    )
