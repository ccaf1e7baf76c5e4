"""Ray Tune around the plain trials. Each step of a trial is one Tune iteration."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from ray import tune

from critsweep.runner.errors import RunFailed
from critsweep.runner.jobs import Trial
from critsweep.runner.store import Store

_TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # MLflow is the record
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C stops at once; the store has every step
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
}


class _Steps(tune.Trainable):
    """The store is the checkpoint: a restarted trial skips the steps whose files it finds."""

    def setup(self, config: dict[str, Any], trials: Sequence[Trial], store: Store) -> None:
        self.trials, self.store = trials, store
        self.reset_config(config)

    def reset_config(self, config: dict[str, Any]) -> bool:
        self.steps = self.trials[config["trial"]].steps(self.store)
        return True

    def step(self) -> dict[str, Any]:
        return {"done": next(self.steps, "finished") == "finished"}


class _Relay(tune.Callback):
    def __init__(
        self,
        trials: Sequence[Trial],
        stepped: Callable[[Trial], None],
        done: Callable[[Trial], None],
    ) -> None:
        self.trials, self.stepped, self.done = trials, stepped, done

    def on_trial_result(self, trial: Any, **_: Any) -> None:
        self.stepped(self.trials[trial.config["trial"]])

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        self.done(self.trials[trial.config["trial"]])

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks for a restore, which is never used


def trial_resources(cluster: dict[str, float], trials_per_gpu: int) -> dict[str, float]:
    return {"CPU": 1, "GPU": 1 / trials_per_gpu} if cluster.get("GPU") else {"CPU": 1}


def run_trials(
    trials: Sequence[Trial],
    store: Store,
    scratch: Path,
    trials_per_gpu: int,
    stepped: Callable[[Trial], None],
    done: Callable[[Trial], None],
) -> None:
    """No scheduler: stopping trials early would bias the sample of seeds."""
    trainable = tune.with_parameters(_Steps, trials=trials, store=store)
    with mock.patch.dict(os.environ, _TUNE_ENVIRONMENT):
        results = tune.Tuner(
            tune.with_resources(
                trainable, trial_resources(ray.cluster_resources(), trials_per_gpu)
            ),
            param_space={"trial": tune.grid_search(list(range(len(trials))))},
            tune_config=tune.TuneConfig(reuse_actors=True),  # importing TensorFlow takes seconds
            run_config=tune.RunConfig(
                storage_path=str(scratch / "tune"),
                callbacks=[_Relay(trials, stepped, done)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                failure_config=tune.FailureConfig(max_failures=3),
                verbose=0,
            ),
        ).fit()
    unfinished = [trial for trial in trials if not store.has(trial.key)]
    if unfinished:
        cause = (
            getattr(results.errors[0], "cause", results.errors[0]) if results.errors else "stopped"
        )
        raise RunFailed(f"{len(unfinished)} of {len(trials)} trials failed: {cause}")
