"""`critsweep fit` on the command line."""

import gc
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from critsweep.runner.errors import BadInput
from critsweep.runner.table.fit import fit

if TYPE_CHECKING:
    from critsweep.analysis.table.fit import TableFit


def fit_command(
    tables: Annotated[
        list[Path],
        typer.Argument(
            metavar="TABLE...",
            help="Rows of L, x, value and optional error; or a file for each L, as m_L32.dat.",
        ),
    ],
    dimensionless: Annotated[
        bool, typer.Option("--dimensionless", help="The curves cross, as a Binder ratio's do.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    columns: Annotated[
        str | None, typer.Option(help="The columns to read, as L,T,chi,chi_err or 1,2,5,6.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Folder for the figure. Default: results/TABLE.")
    ] = None,
) -> None:
    """Find the critical point and ν in a table, by a collapse with corrections to scaling."""
    out = out or Path("results", tables[0].stem)
    chosen = columns.split(",") if columns else None
    gc.disable()  # most of the time goes on imports, which leave nothing to collect
    try:
        found = fit(tables, dimensionless=dimensionless, columns=chosen, out=out)
    except BadInput as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(2) from None
    finally:
        gc.freeze()
        gc.enable()
    if as_json:
        typer.echo(json.dumps(_summary(found), indent=2))
        return
    typer.echo(f"Critical point  {found.critical_point or '-'}\nν               {found.nu or '-'}")
    for line in found.warnings + [f"Figure: {found.figure_file}"] * bool(found.figure_file):
        typer.echo(line)


def _summary(found: "TableFit") -> dict[str, Any]:
    estimates = {"critical_point": found.critical_point, "nu": found.nu}
    numbers = {k: e and {"value": e.value, "error": e.error} for k, e in estimates.items()}
    return numbers | {"chi2_per_dof": found.chi2_per_dof, "warnings": found.warnings}
