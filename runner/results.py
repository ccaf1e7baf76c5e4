"""What a finished sweep gives back, and the files that hold it."""

import platform
import shutil
from dataclasses import dataclass
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from critsweep.runner.folder import REPORT, RESULT
from critsweep.runner.store import FORMAT, read_json, write_json, write_text

if TYPE_CHECKING:
    import pandas as pd

    from critsweep.analysis.finding import SystemFindings

ESTIMATES, FIGURES = "estimates.csv", "figures"
_PACKAGES = ("critsweep", "numpy", "numba", "scipy", "keras", "tensorflow", "ray", "mlflow")
_FORMULA = r"^(?=['=+\-@\t\r])"  # a spreadsheet would run such a cell; an apostrophe stops it


@dataclass(frozen=True)
class Results:
    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @property
    def systems(self) -> list[dict[str, Any]]:
        """The entries of result.json."""
        return read_json(self.folder / RESULT)["systems"]

    @property
    def summary(self) -> "pd.DataFrame":
        """One row for each system and method."""
        import pandas as pd

        rows = []
        for system in self.systems:
            for found in system["methods"]:
                row = {"system": system["name"], "method": found["method"], "order": found["order"]}
                for name in ("critical_point", "nu"):
                    estimate = found[name] or {}
                    row |= {name: estimate.get("value"), f"{name}_error": estimate.get("error")}
                rows.append(row)
        return pd.DataFrame(rows)

    @property
    def estimates(self) -> "pd.DataFrame":
        """One row for every finite-size p_c."""
        import pandas as pd

        table = pd.read_csv(self.folder / ESTIMATES, converters={"system": str})
        return table.assign(system=table.system.str.removeprefix("'"))


def versions() -> dict[str, str]:
    installed = {
        name: found.version for name in _PACKAGES for found in islice(distributions(name=name), 1)
    }
    return {"python": platform.python_version(), **installed}


def write_results(root: Path, systems: list["SystemFindings"], record: dict[str, Any]) -> None:
    import pandas as pd

    from critsweep.analysis.paper import latex_table, methods_text
    from critsweep.analysis.report import render, save_figures

    (root / RESULT).unlink(missing_ok=True)  # written last, it vouches for all the rest
    shutil.rmtree(root / FIGURES, ignore_errors=True)
    (root / FIGURES).mkdir()
    save_figures(systems, root / FIGURES)
    methods = methods_text(systems, record["versions"], record["sweep"]["seed"])
    write_text(root / "methods.txt", methods)
    write_text(root / "results.tex", latex_table(systems))
    provenance = {
        "Methods paragraph": methods,
        "Sweep, with its seed and defaults": _yaml(record["sweep"]),
        "Versions": _yaml(record["versions"]),
    }
    write_text(root / REPORT, render(systems, provenance, root / FIGURES))
    table = pd.concat(f.estimates.assign(system=s.name) for s in systems for f in s.findings)
    table.insert(0, "system", table.pop("system").str.replace(_FORMULA, "'", regex=True))
    write_text(root / ESTIMATES, table.to_csv(index=False, lineterminator="\n"))
    entries = [
        {
            "name": system.name,
            "model": system.model,
            **system.findings[0].summary(),
            "methods": [finding.summary() | finding.details for finding in system.findings],
        }
        for system in systems
    ]
    write_json(root / RESULT, {"format": FORMAT, "systems": entries})


def _yaml(content: Any) -> str:
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)
