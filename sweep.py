"""`ray submit clusters/slurm.yaml sweep.py [-- SWEEP --out DIR]`, or `python sweep.py` here."""

import sys

from critsweep.runner.cli import app

SWEEP = "quickstart"  # what runs when no sweep is named: a preset, or the path of a YAML file

if __name__ == "__main__":
    arguments = sys.argv[1:]
    named = arguments and not arguments[0].startswith("-")
    app(["run", *([] if named else [SWEEP]), *arguments])
