"""The command line."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from datetime import timedelta
from functools import partial
from operator import call
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.transitions.transition import DYNAMIC
from critsweep.runner import api
from critsweep.runner.config.models import model_of
from critsweep.runner.config.sweep_file import PRESETS
from critsweep.runner.errors import BadInput, RunFailed, suggestion
from critsweep.runner.execution.machine import collect_seldom, gigabytes
from critsweep.runner.execution.watch import apart
from critsweep.runner.sample import Sample
from critsweep.runner.store.results import Results
from critsweep.sims.catalogue import DECLARATIONS, MODELS, declaration_text, summary
from critsweep.sims.model import BrokenModel
from critsweep.sims.pace import slowness
from critsweep.sims.protocol import NotEquilibrated

app = typer.Typer(
    help="Find phase transitions in lattice models with neural networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _prepare() -> None:
    collect_seldom()
    # Names and symbols such as ν must not crash a terminal that has no letters for them.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


SweepArgument = Annotated[
    str, typer.Argument(help=f"A YAML file, or a preset: {', '.join(sorted(PRESETS))}.")
]
ModelArgument = Annotated[
    str,
    typer.Argument(help="A name from `critsweep models`, my_model.yaml or my_model.py:MyModel."),
]
SetOption = Annotated[list[str] | None, typer.Option("--set", help="A model parameter, as in q=3.")]
OutOption = Annotated[Path | None, typer.Option(help="Output folder. Default: results/SWEEP.")]
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's output folder.")]


@app.command()
def run(
    sweep: SweepArgument,
    out: OutOption = None,
    address: Annotated[
        str | None, typer.Option(help="Use a running Ray cluster: its head's HOST:PORT, or auto.")
    ] = None,
) -> None:
    """Run a sweep. Run it again to resume, or after adding sizes or seeds."""
    with _exit_status():
        _show(api.run(sweep, out, address=address))


@app.command()
def plan(sweep: SweepArgument, out: OutOption = None) -> None:
    """Check a sweep and estimate its cost, without running it."""
    with _exit_status():
        planned = api.plan(sweep, out)
    for name, lines in planned.previews.items():
        _print("\n  ".join([f"{name}:", *lines]))
    table = _table("System", "Method", "Trials", "Disk", "CPU time")
    for cost in planned.costs:
        time = _clock(slowness() * cost.cpu_seconds)
        table.add_row(cost.system, cost.method, str(cost.trials), gigabytes(cost.disk_bytes), time)
    _print(table)
    _print(
        f"{planned.trials} trials, {gigabytes(planned.disk_bytes)} of disk, "
        f"{gigabytes(planned.memory_bytes)} of memory, "
        f"about {_clock(planned.seconds)} on {planned.workers} CPUs."
    )


@app.command()
def status(folder: FolderArgument) -> None:
    """Show how far a sweep has got, and its jobs in Slurm's queue."""
    with _exit_status():
        found = api.status(folder)
        _print(f"{found.state}: {found.chunks} chunks and {found.trials} trials are stored")
        if found.state == "finished":
            _show(Results(folder))
        elif found.stage:
            _print(
                f"{found.stage}, {found.fraction:.0%}, about {_clock(found.seconds_left or 0)} left"
            )
    if found.jobs:
        table = _table("Slurm job", "State", "Partition", "Time left", "Node or reason")
        for job in found.jobs:
            table.add_row(*astuple(job))
        _print(table)


@app.command()
def report(folder: FolderArgument) -> None:
    """Redo the analysis and the report from stored curves."""
    with _exit_status():
        _show(api.report(folder))


@app.command()
def ui(folder: FolderArgument, port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Serve the MLflow UI on loopback, at a private link that is printed."""
    with _exit_status():
        raise typer.Exit(min(1, abs(api.ui(folder, port))))


@app.command()
def sample(
    model: ModelArgument,
    size: Annotated[int, typer.Option(help="Linear size L.")],
    at: Annotated[float, typer.Option(help="Control value.")],
    count: Annotated[int, typer.Option(help="Number of configurations.")],
    out: Annotated[Path, typer.Option(help="The .npz file to write.")],
    seed: int = 0,
    settings: SetOption = None,
) -> None:
    """Write configurations to a file, as the array `configurations`."""
    with _exit_status():
        parameters = _parameters(settings)
        if out.is_dir():
            raise BadInput(f"--out: {out} is a folder")
        drawn = Sample(model_of(model, parameters), size, at, count, seed)
        (apart if drawn.model.source else call)(partial(drawn.save, out))
    _print(f"{out}: configurations of shape {drawn.shape}")


@app.command()
def fit(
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
    sites_in: Annotated[
        int | None, typer.Option(help="The sizes count sites, in this many dimensions.")
    ] = None,
) -> None:
    """Find the critical point and ν in a table, by a collapse with corrections to scaling."""
    out, chosen = out or Path("results", tables[0].stem), columns.split(",") if columns else None
    with _exit_status():
        found = api.fit(
            tables, dimensionless=dimensionless, columns=chosen, out=out, sites_in=sites_in
        )
    estimates = {key: getattr(found, key) for key in ("critical_point", "nu", "size_exponent")}
    if as_json:
        numbers = {k: e and {"value": e.value, "error": e.error} for k, e in estimates.items()}
        quality = {
            key: getattr(found, key) for key in ("order", "chi2_per_dof", "sources", "warnings")
        }
        typer.echo(json.dumps(numbers | quality, indent=2))
        return
    _print(f"Critical point  {found.critical_point or '-'}\nν               {found.nu or '-'}")
    if not dimensionless:
        _print(f"Power of L      {found.size_exponent or '-'}")
    _print(f"Order           {found.order}")
    for line in (
        [f"Read {source}." for source in found.sources]
        + found.warnings
        + [f"Figure: {found.figure_file}"] * bool(found.figure_file)
    ):
        _print(line)


@app.command()
def check(model: ModelArgument, settings: SetOption = None) -> None:
    """Test a model's shapes, seeding, equilibration and speed."""
    with _exit_status():
        checks = apart(partial(api.check, model, **_parameters(settings)))
    for found in checks:
        _print(f"{'ok  ' if found.passed else 'FAIL'} {found.name}: {found.message}")
    raise typer.Exit(int(not all(found.passed for found in checks)))


@app.command()
def models(name: Annotated[str | None, typer.Argument(help="A model to print.")] = None) -> None:
    """List the built-in models, or print one's declaration as a start for your own."""
    names = [*DECLARATIONS, *MODELS]
    if name is None:
        for each in names:
            _print(f"{each:<18}{summary(each)}")
        return
    with _exit_status():
        if name not in names:
            raise BadInput(f"unknown model '{name}'. {suggestion(name, names)}")
        if (text := declaration_text(name)) is None:
            raise BadInput(f"{name} is programmed, and has no declaration. {summary(name)}")
    typer.echo(text, nl=False)


def _parameters(settings: list[str] | None) -> dict[str, str]:
    parameters = {}
    for setting in settings or ():
        name, equals, parameters[name] = setting.partition("=")
        if not equals or name in ("model", "size", "at", "count", "seed"):
            raise BadInput(f"--set: expected a model's PARAMETER=VALUE, not '{setting}'")
    return parameters


@contextmanager
def _exit_status() -> Iterator[None]:
    try:
        yield
    except (BadInput, RunFailed, BrokenModel, NotEquilibrated, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, BadInput) else 1) from None
    except KeyboardInterrupt:
        typer.echo("Interrupted. Finished work is kept.", err=True)
        raise typer.Exit(1) from None


def _show(results: Results) -> None:
    table, warnings = _table("System", "Method", "Order", "Critical point", "ν"), []
    for system in results.systems:
        for found in system["methods"]:
            for each in found.get("boundary") or found.get("transitions") or [found]:
                name = system["name"] + (f" at {each['at']:.6g}" if "at" in each else "")
                numbers = [
                    str(Estimate(**each[k])) if each[k] else "-" for k in ("critical_point", "nu")
                ]
                table.add_row(name, found["method"], each["order"], *numbers)
                if (order := each.get("order_parameter")) and "at" not in each:
                    names = DYNAMIC if each.get("z") else {"beta_over_nu": "β/ν"}
                    exponents = [
                        f"{s} = {Estimate(**each[k])}" for k, s in names.items() if each[k]
                    ]
                    warnings.append(f"{name}: {', '.join([order['description'], *exponents])}.")
            warnings += [f"{system['name']}, {found['method']}: {w}" for w in found["warnings"]]
    _print(table)
    for line in (*warnings, f"Report: {results.report}"):
        _print(line)


def _table(*headers: str) -> Table:
    return Table(*headers, box=None, pad_edge=False)


def _print(content: str | Table) -> None:
    # Names and paths are the user's text: no markup, and no line breaks inside a path.
    Console(markup=False, emoji=False, highlight=False).print(
        content, soft_wrap=isinstance(content, str)
    )


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
