"""From a preset's name, a YAML file or a mapping to a checked sweep."""

import os
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from critsweep.runner.config.models import suggestion
from critsweep.runner.config.schema import Section, Sweep
from critsweep.runner.errors import BadInput

PRESETS = {path.stem: path for path in (Path(__file__).parent / "presets").glob("*.yaml")}
_LARGEST_FILE = 1 << 20

SweepSource = str | os.PathLike[str] | Mapping[str, Any]


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would let the later of two equal keys win in silence."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_sweep(source: SweepSource) -> Sweep:
    path = None if isinstance(source, Mapping) else _locate(source)
    content = _read(path) if path else source
    if not isinstance(content, Mapping):
        raise BadInput(
            f"{source}: expected keys with values, such as `systems: [{{model: ising}}]`"
        )
    try:
        sweep = Sweep.model_validate(content)
    except ValidationError as error:
        raise BadInput("\n".join(_explain(problem) for problem in error.errors()[:10])) from None
    if path:
        sweep._base = path.parent.resolve()
    return sweep


def _locate(source: str | os.PathLike[str]) -> Path:
    path = Path(source) if Path(source).is_file() else PRESETS.get(str(source))
    if path is None:
        raise BadInput(f"'{source}' is neither a file nor a preset. {suggestion(source, PRESETS)}")
    return path


def _read(path: Path) -> Any:
    if path.stat().st_size > _LARGEST_FILE:
        raise BadInput(f"{path}: a sweep file may be at most 1 MiB")
    try:
        with path.open("rb") as file:
            return yaml.load(file, _Loader)
    except (yaml.YAMLError, OSError) as error:
        raise BadInput(f"{path}: {error}") from None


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
    section: type[Section] = Sweep
    for key in path:
        if isinstance(key, str):
            annotation: Any = section.model_fields[key].annotation
            section = (*typing.get_args(annotation), annotation)[0]
    return section
