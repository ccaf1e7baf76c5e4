"""Writing the report, the tables and result.json."""

import shutil
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from critsweep.analysis.report.manuscript import latex_table, methods_text, transitions_table
from critsweep.analysis.report.page import file_stem, label_classes, render, save_figures
from critsweep.analysis.report.results import SystemResult
from critsweep.analysis.transitions import thresholds
from critsweep.runner.store.files import write_json, write_text
from critsweep.runner.store.folder import ESTIMATES, FIGURES, REPORT, RESULT, TRANSITIONS
from critsweep.runner.store.record import SweepRecord

_FORMULA = r"^(?=['=+\-@\t\r])"  # a spreadsheet would run such a cell; an apostrophe stops it


def write_results(root: Path, systems: list[SystemResult], record: SweepRecord) -> None:
    (root / RESULT).unlink(missing_ok=True)  # written last, it vouches for all the rest
    shutil.rmtree(root / FIGURES, ignore_errors=True)
    (root / FIGURES).mkdir()
    label_classes(systems)
    save_figures(systems, root / FIGURES)
    methods = methods_text(systems, record.versions, record.sweep["seed"])
    write_text(root / "methods.txt", methods)
    write_text(root / "results.tex", latex_table(systems))
    provenance = {
        "Methods paragraph": methods,
        "Sweep, with its seed and defaults": _yaml(record.sweep),
        "Thresholds": thresholds.listed(),
        "Versions": _yaml(record.versions),
    }
    write_text(root / REPORT, render(systems, provenance, root / FIGURES))
    table = pd.concat(f.estimates.assign(system=s.name) for s in systems for f in s.methods)
    _write_table(root / ESTIMATES, table)
    _write_table(root / TRANSITIONS, transitions_table(systems))
    entries = [
        {
            "name": system.name,
            "model": system.model,
            **system.methods[0].summary(),
            "figures": [
                f"{FIGURES}/{file_stem(system, system.methods[0], figure)}.png"
                for figure in system.methods[0].key_figures
            ],
            "methods": [result.in_full() for result in system.methods],
        }
        for system in systems
    ]
    write_json(root / RESULT, {"format": 1, "systems": entries})


def _write_table(path: Path, table: pd.DataFrame) -> None:
    table.insert(0, "system", table.pop("system"))
    for name in {"system", "cut"} & set(table):
        table[name] = table[name].astype("string").str.replace(_FORMULA, "'", regex=True)
    write_text(path, table.to_csv(index=False, lineterminator="\n"))


def _yaml(content: Any) -> str:
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)
