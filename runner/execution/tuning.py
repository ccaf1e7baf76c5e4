"""Ray Tune around the plain trials. Each step of a trial is one Tune iteration."""

import gc
import logging
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import ray
from ray import tune

from critsweep.clusters.environment import variables
from critsweep.runner.errors import RunFailed
from critsweep.runner.execution.connection import settle_worker
from critsweep.runner.execution.context import MOST_FAILURES, Context, log
from critsweep.runner.execution.jobs import Trial
from critsweep.runner.execution.placement import Request
from critsweep.runner.execution.preflight import Preflight, await_file
from critsweep.runner.store.files import Store

_TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # MLflow is the record
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C stops at once; the store has every step
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000",  # NodePool.watch explains waits
}
# Tune keeps every trial of an experiment in memory and scans them all at each event, so a long
# list is cut into experiments: long enough that restarting the workers in between costs little.
_TRIALS_PER_EXPERIMENT, _TRIALS_PER_SLOT = 250, 16

# It warns that it finds no result files; the loggers that would write them are off.
logging.getLogger("ray.tune.analysis.experiment_analysis").setLevel(logging.ERROR)


class _Steps(tune.Trainable):
    """The store is the checkpoint: a restarted trial skips the steps whose files it finds."""

    def setup(
        self, config: dict[str, Any], trials: Sequence[Trial], store: Store, preflight: Preflight
    ) -> None:
        self.trials, self.store, self.preflight = trials, store, preflight
        settle_worker()
        if not ray.get_gpu_ids():
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Ray leaves them all in view
        self.where = ""
        self.reset_config(config)

    def reset_config(self, config: dict[str, Any]) -> bool:
        trial = self.trials[config["trial"]]
        # A worker can be lost between storing its result and reporting it.
        self.steps = iter(()) if self.store.has(trial.key) else trial.steps(self.store)
        return True

    def step(self) -> dict[str, Any]:
        try:
            self.where = self.where or self.preflight.check()
            finished = next(self.steps, "finished") == "finished"
        except (RunFailed, OSError) as error:  # such as a full disk, which no retry mends
            return {"done": True, "fatal": str(error)}
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "")
        return {
            "done": finished,
            "where": self.where,
            "gpu": gpu,
            "blind": gpu and _blind_to_gpus(),
        }


def _blind_to_gpus() -> bool:
    tensorflow = sys.modules.get("tensorflow")
    return tensorflow is not None and not tensorflow.config.list_physical_devices("GPU")


class _Relay(tune.Callback):
    """Passes Tune's events on, and decides when to give up."""

    def __init__(
        self,
        context: Context,
        request: Request,
        trials: Sequence[Trial],
        stepped: Callable[[Trial], None],
        done: Callable[[Trial], None],
    ) -> None:
        self.context, self.request, self.trials = context, request, trials
        self.stepped, self.done = stepped, done
        self.running: set[int] = set()
        self.finished: list[Trial] = []
        self.furthest: Counter[int] = Counter()
        self.failures: Counter[int] = Counter()
        self.fatal = ""

    def on_trial_start(self, trial: Any, **_: Any) -> None:
        self.running.add(trial.config["trial"])

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        index = trial.config["trial"]
        if "fatal" in result:
            self.fatal = result["fatal"]
        elif result["done"]:
            self._note_place(self.trials[index], result)
            self.running.discard(index)
            self.finished.append(self.trials[index])
        elif result["training_iteration"] > self.furthest[index]:
            # A long trial may outlive any number of workers, for as long as it gets further.
            self.furthest[index], self.failures[index] = result["training_iteration"], 0
            self.stepped(self.trials[index])

    def on_trial_recover(self, trial: Any, **_: Any) -> None:
        index, error = trial.config["trial"], trial.get_pickled_error() or trial.get_error()
        log.warning(
            "%s was interrupted after %d steps", self.trials[index].key, self.furthest[index]
        )
        self.running.discard(index)
        self.failures[index] += 1
        if self.failures[index] >= MOST_FAILURES:
            cause = getattr(error, "cause", None) or error
            self.fatal = f"a trial failed {MOST_FAILURES} times in a row: {cause}"

    def on_step_end(self, **_: Any) -> None:
        """The one hook whose exceptions Tune lets through unchanged."""
        while self.finished:
            trial = self.finished.pop()
            await_file(self.context.store, trial.key)
            self.done(trial)
        if self.fatal:
            raise RunFailed(self.fatal)
        self.context.pool.watch(self.request, working=bool(self.running))

    def _note_place(self, trial: Trial, result: dict[str, Any]) -> None:
        if "GPU" not in self.request.resources:
            log.info("%s finished on %s", trial.key, result["where"])
            return
        log.info("%s finished on %s, GPU %s", trial.key, result["where"], result["gpu"])
        if result["blind"]:  # though the one that was tried beforehand worked
            self.context.warn_once(
                "TensorFlow cannot use some of the GPUs, and their trials train on CPUs."
            )

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks for a restore, which is never used


def run_trials(
    context: Context,
    request: Request,
    trials: Sequence[Trial],
    stepped: Callable[[Trial], None],
    done: Callable[[Trial], None],
) -> None:
    length = max(_TRIALS_PER_EXPERIMENT, _TRIALS_PER_SLOT * request.slots)
    # As many pending trials as there could be workers: that is the demand an autoscaler sees.
    environment = _TUNE_ENVIRONMENT | {"TUNE_MAX_PENDING_TRIALS_PG": str(request.slots)}
    with variables(environment):
        for start in range(0, len(trials), length):
            _experiment(_Relay(context, request, trials[start : start + length], stepped, done))
            gc.collect()  # Tune's records refer to each other


def _experiment(relay: _Relay) -> None:
    """No scheduler: stopping trials early would bias the sample of seeds."""
    context, trials = relay.context, relay.trials
    trainable = tune.with_parameters(
        _Steps, trials=trials, store=context.store, preflight=context.preflight
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as records:
        results = tune.Tuner(
            tune.with_resources(trainable, tune.PlacementGroupFactory([relay.request.resources])),
            param_space={"trial": tune.grid_search(list(range(len(trials))))},
            tune_config=tune.TuneConfig(
                reuse_actors=True,  # importing TensorFlow takes seconds
                max_concurrent_trials=relay.request.slots,
            ),
            run_config=tune.RunConfig(
                storage_path=records,
                callbacks=[relay],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                failure_config=tune.FailureConfig(max_failures=-1),  # the relay counts them
                verbose=0,
            ),
        ).fit()
    if unfinished := [trial for trial in trials if not context.store.has(trial.key)]:
        cause = results.errors[0] if results.errors else "Tune stopped"
        raise RunFailed(f"{len(unfinished)} of {len(trials)} trials failed: {cause}")
