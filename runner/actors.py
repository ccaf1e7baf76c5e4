"""Ray actors that generate chunks into the store."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from critsweep.runner.crew import MOST_FAILURES, Crew, log
from critsweep.runner.ensembles import Chunk
from critsweep.runner.errors import RunFailed
from critsweep.runner.preflight import Preflight, await_file
from critsweep.runner.store import Store

_QUEUED_PER_ACTOR = 2  # one running and one waiting, so that none idles between chunks


class Sampler:
    """Long-lived, so that compiled kernels and densities of states are loaded once."""

    def check(self, preflight: Preflight) -> str:
        return preflight.check()

    def make(self, chunk: Chunk, store: Store) -> None:
        if not store.has(chunk.key):
            chunk.make(store)


class SamplerPool:
    """Hands chunks only to actors that have started, since others may queue in Slurm for hours."""

    def __init__(self, crew: Crew) -> None:
        self.crew, self.request = crew, crew.placement.sampler
        custom = dict(self.request.resources)
        self._actor_class = ray.remote(
            num_cpus=custom.pop("CPU"), memory=custom.pop("memory", None), resources=custom
        )(Sampler)
        self._actors: set[Any] = set()
        self._free: deque[Any] = deque()
        self._calls: dict[Any, tuple[Any, Chunk | None]] = {}  # None: the actor's first check
        self._failures: Counter[str] = Counter()
        self._failed_starts = 0

    def make(self, chunks: Sequence[Chunk], done: Callable[[Chunk], None]) -> None:
        waiting = deque(sorted(chunks, key=lambda chunk: -chunk.seconds))
        left = len(chunks)
        while left:
            while len(self._actors) < min(left, self.request.slots):
                self._hire()
            while waiting and self._free:
                actor, chunk = self._free.popleft(), waiting.popleft()
                self._calls[actor.make.remote(chunk, self.crew.store)] = actor, chunk
            self.crew.supply.watch(self.request, working=len(waiting) < left)
            for call in ray.wait(list(self._calls), timeout=1)[0]:
                if made := self._collect(call, waiting):
                    left -= 1
                    await_file(self.crew.store, made.key)
                    done(made)

    def release(self) -> None:
        """Give the CPUs back, for trials."""
        while self._actors:
            ray.kill(self._actors.pop())
        self._free.clear()
        self._calls.clear()

    def _hire(self) -> None:
        actor = self._actor_class.remote()
        self._actors.add(actor)
        self._calls[actor.check.remote(self.crew.preflight)] = actor, None

    def _collect(self, call: Any, waiting: deque[Chunk]) -> Chunk | None:
        """Returns the chunk that a finished call made. That of a lost actor goes back to wait."""
        actor, chunk = self._calls.pop(call)
        try:
            where = ray.get(call)
        except RayTaskError as error:
            raise _failure(chunk, error.cause) from error
        except RayError as error:
            self._dismiss(actor, chunk, error)
            if chunk:
                waiting.appendleft(chunk)
            return None
        if chunk is None:
            log.info("A sampler started on %s", where)
            self._failed_starts = 0
            self._free.extend([actor] * _QUEUED_PER_ACTOR)
        elif actor in self._actors:
            self._free.append(actor)
        return chunk

    def _dismiss(self, actor: Any, chunk: Chunk | None, error: RayError) -> None:
        if actor in self._actors:
            log.warning("A sampler was lost: %s", error)
            ray.kill(actor)
            self._actors.remove(actor)
            self._free = deque(other for other in self._free if other is not actor)
            # Calls finish in order, so only the first one to fail can be at fault.
            if chunk:
                self._failures[chunk.key] += 1
            else:
                self._failed_starts += 1
        if chunk and self._failures[chunk.key] >= MOST_FAILURES:
            raise _failure(chunk, error) from error
        if self._failed_starts >= MOST_FAILURES * max(1, len(self._actors)):
            raise _failure(None, f"samplers fail as they start: {error}") from error


def _failure(chunk: Chunk | None, cause: object) -> RunFailed:
    if chunk is None:
        return RunFailed(str(cause))
    where = f"L = {chunk.size}, {chunk.lattice.model.control} = {chunk.control}"
    return RunFailed(f"sampling failed at {where}: {cause}")
