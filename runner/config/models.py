"""A lattice model together with the name and parameters that identify it."""

import dataclasses
import difflib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from critsweep.runner.config.plugin import Plugin, names_plugin, read_plugin
from critsweep.runner.errors import BadInput
from critsweep.sims.catalogue import MODELS
from critsweep.sims.protocol import LatticeModel, check_members


@dataclass(frozen=True)
class Lattice:
    identity: str  # JSON: the model's name and every parameter, defaults included
    origin: Any = field(compare=False)  # a class, a Plugin, or a model that is already built

    @property
    def description(self) -> dict[str, Any]:
        return json.loads(self.identity)

    @property
    def model(self) -> LatticeModel:
        built = not isinstance(self.origin, type | Plugin)
        return self.origin if built else _rebuilt(self.origin, self.identity)

    @property
    def states(self) -> int:
        return len(self.model.site_values)

    @property
    def pace(self) -> float:
        return getattr(self.model, "pace", 1.0)


def suggestion(word: object, choices: Iterable[str]) -> str:
    options = sorted(choices)
    close = difflib.get_close_matches(str(word).lower(), options, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(options)}."


def lattice_of(
    name: str,
    parameters: Mapping[str, Any],
    base: Path = Path(),
    where: str = "",
    siblings: Iterable[str] = (),
) -> Lattice:
    """Build a model. Errors name the field after `where`, and may suggest one of `siblings`."""
    origin: type | Plugin
    if names_plugin(name):
        origin = read_plugin(name, base, f"{where}model")
        name = f"{origin.attribute}#{origin.fingerprint}"  # an edit makes it another model
    elif name in MODELS:
        origin = MODELS[name]
    else:
        raise BadInput(f"{where}model: unknown model '{name}'. {suggestion(name, MODELS)}")
    accepted = _parameter_names(origin)
    for key in parameters:
        if key not in accepted:
            choices = [*accepted, *siblings]
            hint = suggestion(key, choices) if choices else "This model has no parameters."
            raise BadInput(f"{where}{key}: unknown key. {hint}")
    try:
        model = _build(origin, parameters)
        check_members(model)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or ", ".join(parameters) or "model"
        raise BadInput(f"{where}{place}: {problem['msg'].removeprefix('Value error, ')}") from None
    except (TypeError, ValueError) as error:
        raise BadInput(f"{where}model: {error}") from None
    values = {key: getattr(model, key) for key in accepted}
    return Lattice(json.dumps({**values, "model": name}, sort_keys=True), origin)


def _class(origin: type | Plugin) -> Any:
    return origin.load() if isinstance(origin, Plugin) else origin


def _parameter_names(origin: type | Plugin) -> list[str]:
    kind = _class(origin)
    return (
        [f.name for f in dataclasses.fields(kind) if f.init]
        if dataclasses.is_dataclass(kind)
        else []
    )


def _build(origin: type | Plugin, parameters: Mapping[str, Any]) -> Any:
    kind = _class(origin)
    return TypeAdapter(kind).validate_python(parameters) if _parameter_names(origin) else kind()


@cache
def _rebuilt(origin: type | Plugin, identity: str) -> Any:
    return _build(origin, {key: v for key, v in json.loads(identity).items() if key != "model"})
