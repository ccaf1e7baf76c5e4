"""Ray actors that generate chunks into the store."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import ray

from critsweep.runner.ensembles import Chunk
from critsweep.runner.errors import RunFailed
from critsweep.runner.store import Store

_QUEUED_PER_ACTOR = 2  # one running and one waiting, so that none idles between chunks


@ray.remote(num_cpus=1, max_restarts=-1, max_task_retries=3)
class Sampler:
    """Long-lived, so that compiled kernels and densities of states are loaded once."""

    def make(self, chunk: Chunk, store: Store) -> None:
        if not store.has(chunk.key):
            chunk.make(store)


class SamplerPool:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.actors: list[Any] = []

    def make(self, chunks: Sequence[Chunk], done: Callable[[Chunk], None]) -> None:
        wanted = min(len(chunks), int(ray.cluster_resources()["CPU"]))
        self.actors += [Sampler.remote() for _ in range(wanted - len(self.actors))]  # type: ignore[attr-defined]
        waiting = deque(sorted(chunks, key=lambda chunk: -chunk.seconds))
        free = deque(self.actors * _QUEUED_PER_ACTOR)
        running: dict[Any, tuple[Any, Chunk]] = {}
        while waiting or running:
            while waiting and free:
                actor, chunk = free.popleft(), waiting.popleft()
                running[actor.make.remote(chunk, self.store)] = actor, chunk
            (finished,), _ = ray.wait(list(running))
            actor, chunk = running.pop(finished)
            try:
                ray.get(finished)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", error)
                where = f"L = {chunk.size}, {chunk.lattice.model.control} = {chunk.control}"
                raise RunFailed(f"sampling failed at {where}: {cause}") from error
            free.append(actor)
            done(chunk)

    def release(self) -> None:
        """Give the CPUs back, for trials."""
        while self.actors:
            ray.kill(self.actors.pop())
