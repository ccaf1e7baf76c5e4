"""What a finished sweep gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from critsweep.runner.store.files import read_json
from critsweep.runner.store.folder import ESTIMATES, REPORT, RESULT, TRANSITIONS

if TYPE_CHECKING:
    import pandas as pd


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
    def transitions(self) -> "pd.DataFrame":
        """One row for each transition, and for each point of a phase diagram."""
        return self._table(TRANSITIONS)

    @property
    def estimates(self) -> "pd.DataFrame":
        """One row for every finite-size p_c."""
        return self._table(ESTIMATES)

    def _table(self, name: str) -> "pd.DataFrame":
        import pandas as pd

        table = pd.read_csv(self.folder / name, converters={"system": str})
        return table.assign(system=table.system.str.removeprefix("'"))
