"""Whether a table's curves cross, as at a power law, or merge.

They merge below a BKT transition, and wherever ξ has outgrown every size. A power law can be made
to fit either, and then gives a critical point that is not there.
"""

from contextlib import suppress
from itertools import pairwise

import numpy as np

from critsweep.analysis.estimate import NoTransition, Unanswerable
from critsweep.analysis.scaling.ansatz import Ansatz
from critsweep.analysis.scaling.average import Average
from critsweep.analysis.scaling.collapse import Table
from critsweep.analysis.scaling.essential import Law, essential_laws
from critsweep.analysis.scaling.noise import errors_of
from critsweep.analysis.scaling.pilot import Pilot, table_from
from critsweep.analysis.transitions.thresholds import (
    CLEARLY_BETTER,
    FANS_OUT,
    POOR_MISFIT,
    SLOW_SHARPENING,
)


def essential_law(
    rows: np.ndarray, dimensionless: bool, power_law: tuple[Pilot, Average] | None
) -> Law | None:
    """A BKT collapse if the data want one, and None if they leave the power law be."""
    if power_law:
        table, average = power_law[0].scaling.table, power_law[1]
        slow = average.inverse_nu.value - 2 * average.inverse_nu.error < SLOW_SHARPENING
        if curves_cross(table) if dimensionless else not slow:
            return None
    elif np.isnan(rows[:, 3]).any() or (dimensionless and curves_cross(table_from(rows, True))):
        return None
    else:
        table = table_from(rows, dimensionless)
    laws = dict(zip(("bkt", "none"), essential_laws(table), strict=True))
    if power_law:
        with suppress(Unanswerable):
            start = average.critical_point.value, average.inverse_nu.value
            laws["power"] = Law.best(table, Ansatz(), start)
    fits = {name: law.fit for name, law in laws.items() if law}
    scale = max(1, min((fit.chi2 / fit.dof for fit in fits.values()), default=np.inf))
    scores = {name: fit.chi2 / scale - 2 * fit.dof for name, fit in fits.items()}
    allowed = {name for name in scores if scores[name] < min(scores.values()) + CLEARLY_BETTER}
    if allowed == {"power"} or not allowed:
        return None
    if scale > 2 * POOR_MISFIT:
        if power_law and not dimensionless and "power" in allowed:
            return None
        raise Unanswerable(
            "the curves seem to merge and not to cross, and follow no law over the whole table. "
            "Try a narrower range of x"
        )
    if allowed == {"bkt"}:
        return laws["bkt"]
    if "none" in allowed and "power" not in allowed:
        raise NoTransition(
            "the curves merge only because ξ outgrows every size, and never diverges"
        )
    raise Unanswerable(
        "the curves merge, or barely cross, and these data cannot tell a power law from a BKT "
        "transition or from none. Add larger sizes, or smaller errors"
    )


def curves_cross(table: Table) -> bool:
    """Whether larger sizes lie clearly above smaller ones on one side, and below on the other."""
    sizes, errors, gaps = np.unique(table.sizes), errors_of(table), []
    for small, large in [*pairwise(sizes), (sizes[len(sizes) // 3], sizes[-1])]:
        wide, own = table.sizes == small, table.sizes == large
        x = table.controls[own]
        seen = [
            np.interp(x, table.controls[wide], y[wide], np.nan, np.nan)
            for y in (table.values[:, 0], errors)
        ]
        gaps.append([x, table.values[own, 0] - seen[0], np.hypot(errors[own], seen[1])])
    x, gap, noise = (rows := np.hstack(gaps))[:, np.isfinite(rows[1])]
    pulls = (gap / noise)[np.argsort(x)]
    # The most significant stretch of each sign.
    sums, counts = np.append(0, pulls.cumsum()), np.arange(len(pulls) + 1)
    stretches = np.triu(sums - sums[:, None], 1) / np.abs(counts - counts[:, None]).clip(1) ** 0.5
    if not len(gap) or min(stretches.max(), -stretches.min()) < 5:
        return False
    return bool(min(gap.max(), -gap.min()) > FANS_OUT * np.abs(gap).max())
