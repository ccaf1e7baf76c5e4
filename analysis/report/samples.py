"""What the report says of the samples: their observables and a table of ensembles."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from critsweep.analysis.report.results import Listing, SystemResult
from critsweep.analysis.statistics.ensemble import Ensemble
from critsweep.analysis.statistics.observables import observables, observables_figure


def describe_samples(
    system: SystemResult,
    ensembles: Iterable[Ensemble],
    notes: pd.DataFrame,
    sites: Mapping[int, int],
) -> None:
    """`notes` has a row for each chain."""
    table = pd.DataFrame(
        {"size": e.size, "control": e.control}
        | observables(e, sites[e.size], e.control if system.control == "T" else None)
        for e in ensembles
    )
    if len(table):
        _draw(system, table.drop_duplicates(["size", "control"]).sort_values(["size", "control"]))
    system.listings.append(_sampling(notes))
    samplers = ", ".join(sorted(set(notes.get("sampler", pd.Series()).dropna())))
    system.sampling = (
        f"We used {notes['count'].sum():,} samples in {len(notes):,} runs, with L = "
        f"{', '.join(map(str, sorted(set(notes['size']))))}."
    )
    if samplers:
        system.sampling += f" The samplers were: {samplers}."
    unit = "sweeps" if samplers else "samples"
    for column, name in (("tau", "integrated autocorrelation time"), ("burn_in", "burn-in")):
        if column in notes and (longest := notes[column].max()) > 0:
            system.sampling += f" The longest {name} was {longest:,.{int(longest < 100)}f} {unit}."
    if "realisations" in notes and "stored" not in notes:
        system.sampling += f" There were {notes['realisations'].sum():,.0f} realisations in all."


def _draw(system: SystemResult, table: pd.DataFrame) -> None:
    axes, grids = {}, table.groupby("size").control
    if (critical := system.methods[0].critical_point) and grids.min().nunique() == 1:
        # One grid for all sizes is far wider than the transition.
        axes["xlim"] = critical.value + np.ptp(table.control) * np.array([-0.1, 0.1])
    if (figure := observables_figure(table, system.control, axes)).panels:
        system.figures.append(figure)


def _sampling(notes: pd.DataFrame) -> Listing:
    by = [column for column in ("size", "sampler") if column in notes]
    columns = {"control values": ("control", "nunique"), "samples": ("count", "sum")}
    for name in ("tau", "burn_in", "spacing"):
        if name in notes:
            columns[f"largest {name.replace('_', '-')}"] = (name, "max")
    table = notes.groupby(by).agg(**columns, **{"CPU seconds": ("seconds", "sum")}).reset_index()
    return Listing("Ensembles", table.rename(columns={"size": "L"}))


def worth_showing(system: SystemResult, controls: np.ndarray) -> list[int]:
    """Places in a rising grid: below the critical point, at it and above."""
    critical = system.methods[0].critical_point
    centre = critical.value if critical else controls.mean()
    reach = min(centre - controls[0], controls[-1] - centre) / 5
    return [int(np.abs(controls - centre - side * reach).argmin()) for side in (-1, 0, 1)]
