"""One self-contained page, and the figure files behind it."""

import base64
import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.report.figure import Figure, lettered
from critsweep.analysis.report.reference import classes, known
from critsweep.analysis.report.results import MethodResult, SystemResult
from critsweep.analysis.transitions.transition import DYNAMIC, STATIC

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters["lettered"] = lettered


def file_stem(system: SystemResult, result: MethodResult | None, figure: Figure) -> str:
    names = [system.name, result.method] if result else [system.name]
    return ".".join([*map(_file_name, names), figure.name])


def _file_name(name: str) -> str:
    safe = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")
    # Two names may differ only in what was just removed.
    return (
        safe
        if safe == name
        else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:6]}".lstrip("-")
    )


def label_classes(systems: list[SystemResult]) -> None:
    for result in (result for system in systems for result in system.methods):
        result.transitions = [replace(each, classes=classes(each)) for each in result.transitions]
        for n, point in enumerate(points := result.boundary or []):
            found = replace(point.transition, classes=classes(point.transition))
            points[n] = replace(point, transition=found)


def save_figures(systems: list[SystemResult], folder: Path) -> None:
    for system in systems:
        owners = (None, *system.methods)
        figures = [(result, figure) for result in owners for figure in (result or system).figures]
        sizes = {size for _, figure in figures for size in figure.sizes}
        for result, figure in figures:
            figure.save(folder, file_stem(system, result, figure), sizes)


def render(systems: list[SystemResult], provenance: Mapping[str, str], folder: Path) -> str:
    """The page, with the PNG files that `save_figures` left in `folder` inlined."""

    def png(system: SystemResult, result: MethodResult | None, figure: Figure) -> str:
        path = folder / f"{file_stem(system, result, figure)}.png"
        return base64.b64encode(path.read_bytes()).decode()

    return _TEMPLATES.get_template("report.html").render(
        systems=systems, provenance=provenance, png=png, known=known, cell=cell
    )


def digest_page(systems: list[dict[str, Any]], folder: Path, report: Path) -> str:
    """For a notebook, from the entries of result.json."""

    def png(name: str) -> str:
        return base64.b64encode((folder / name).read_bytes()).decode()

    def shown(estimate: dict[str, Any] | None) -> str:
        return cell(estimate and Estimate(**estimate))

    return _TEMPLATES.get_template("notebook.html").render(
        systems=systems, report=report, png=png, shown=shown, static=STATIC, dynamic=DYNAMIC
    )


def cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and pd.isna(value)):
        return "–"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
