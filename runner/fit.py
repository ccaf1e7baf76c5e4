"""`critsweep fit`. The numerical packages load only when it runs, so that `--help` stays fast."""

import gc
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from critsweep.runner.errors import BadInput

if TYPE_CHECKING:
    from pandas import DataFrame

    from critsweep.analysis.table_fit import TableFit

File = str | os.PathLike[str]
_FORMATS = ("png", "pdf", "csv")


def fit(
    tables: "File | Sequence[File] | DataFrame",
    *,
    dimensionless: bool = False,
    columns: Sequence[str] | None = None,
    out: File | None = None,
) -> "TableFit":
    """The critical point and ν from rows of L, x, value and optional error.

    `dimensionless` says that the value at the critical point does not scale with L. `columns` are
    those to read, in that order, by name or counted from 1. The figure is written to the folder
    `out`, if one is given, as fit.png, fit.pdf and fit.csv.
    """
    from critsweep.runner.tables import read_frame, read_tables

    if hasattr(tables, "itertuples"):
        paths, rows = [], read_frame(tables, columns)
    else:
        files = [tables] if isinstance(tables, str | os.PathLike) else tables
        paths = [Path(file).expanduser() for file in files]
        rows = read_tables(paths, columns)
    folder = None if out is None else _figure_folder(Path(out).expanduser(), paths)

    from threadpoolctl import threadpool_limits

    from critsweep.analysis.table_fit import fit_table

    with threadpool_limits(1):  # threads only slow matrices this small
        found = fit_table(rows, dimensionless)
    if folder is not None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            found.figure.save(folder, "fit")
        except OSError as error:
            found.warnings.append(f"No figure: {error}.")
    return found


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
    for line in (*found.warnings, f"Figure: {out / 'fit.png'}"):
        typer.echo(line)


def _figure_folder(folder: Path, inputs: list[Path]) -> Path:
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"--out: {folder} is not a folder")
    for output in (folder / f"fit.{suffix}" for suffix in _FORMATS):
        if output.exists() and any(map(output.samefile, inputs)):
            raise BadInput(f"the figure would overwrite the table {output}. Choose another --out.")
    return folder


def _summary(found: "TableFit") -> dict[str, Any]:
    estimates = {"critical_point": found.critical_point, "nu": found.nu}
    numbers = {k: e and {"value": e.value, "error": e.error} for k, e in estimates.items()}
    return numbers | {"chi2_per_dof": found.chi2_per_dof, "warnings": found.warnings}
