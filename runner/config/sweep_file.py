"""From a preset's name, a YAML file or a mapping to checked settings."""

import os
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from critsweep.runner.config.schema import Section, Settings
from critsweep.runner.config.yaml_file import read_yaml
from critsweep.runner.errors import BadInput, suggestion

PRESETS = {path.stem: path for path in (Path(__file__).parent / "presets").glob("*.yaml")}

SweepSource = str | os.PathLike[str] | Mapping[str, Any]


def read_settings(source: SweepSource) -> tuple[Settings, Path]:
    """With the folder that their paths are relative to."""
    path = None if isinstance(source, Mapping) else _locate(source)
    content = read_yaml(path) if path else source
    if not isinstance(content, Mapping):
        raise BadInput(
            f"{source}: expected keys with values, such as `systems: [{{model: ising}}]`"
        )
    try:
        return Settings.model_validate(content), path.parent.resolve() if path else Path.cwd()
    except ValidationError as error:
        raise BadInput("\n".join(_explain(problem) for problem in error.errors()[:10])) from None


def _locate(source: str | os.PathLike[str]) -> Path:
    path = Path(source) if Path(source).is_file() else PRESETS.get(str(source))
    if path is None:
        raise BadInput(f"'{source}' is neither a file nor a preset. {suggestion(source, PRESETS)}")
    return path


def _explain(problem: Mapping[str, Any]) -> str:
    place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"]).lstrip(".")
    if problem["type"] == "extra_forbidden":
        *parents, key = problem["loc"]
        return f"{place}: unknown key. {suggestion(key, _section_at(parents).model_fields)}"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        return f"{place}: this is required"
    return f"{place}: {message[0].lower()}{message[1:]} (got {problem['input']!r:.80})"


def _section_at(path: list[str | int]) -> type[Section]:
    section: type[Section] = Settings
    for key in path:
        if isinstance(key, str):
            annotation: Any = section.model_fields[key].annotation
            section = (*typing.get_args(annotation), annotation)[0]
    return section
