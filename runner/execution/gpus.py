"""Ray counts every GPU that it detects. Only a worker that holds one can tell if it is of use."""

from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from critsweep.runner.errors import RunFailed
from critsweep.runner.execution.connection import settle_worker
from critsweep.runner.execution.context import Context
from critsweep.runner.execution.placement import Request
from critsweep.runner.execution.preflight import Preflight


def try_gpu(context: Context, request: Request) -> str | None:
    """Why TensorFlow cannot use the first GPU that comes free, or None if it can."""
    # Ask for all that the trials will need, so that their Slurm jobs queue side by side.
    groups = [ray.util.placement_group([dict(request.resources)]) for _ in range(request.slots)]
    try:
        waiting = {group.ready(): group for group in groups}
        place = PlacementGroupSchedulingStrategy(waiting[_first(list(waiting), context, request)])
        task = ray.remote(num_cpus=1, num_gpus=request.resources["GPU"])(_on_worker)
        call = task.options(scheduling_strategy=place).remote(context.preflight)
        return ray.get(_first([call], context, request))
    except RayTaskError as error:
        raise RunFailed(str(error.cause)) from error
    except RayError:  # Ray has tried it again by now
        return "it crashes when it tries"
    finally:
        for group in groups:
            ray.util.remove_placement_group(group)


def _first(calls: list[Any], context: Context, request: Request) -> Any:
    while not (ready := ray.wait(calls, timeout=1)[0]):
        context.pool.watch(request, working=False)
    return ready[0]


def _on_worker(preflight: Preflight) -> str | None:
    settle_worker()
    preflight.check()
    from critsweep.models.devices import gpu_fault

    return gpu_fault()
