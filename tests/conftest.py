import os

from critsweep.runner.execution.connection import WORKER_ENVIRONMENT
from critsweep.runner.execution.machine import collect_seldom

# Jobs that the tests run in this process get one thread each, as they do on a worker.
os.environ.update(WORKER_ENVIRONMENT)
os.environ.pop("MLFLOW_TRACKING_URI", None)  # no test may write to a developer's own server
collect_seldom()
