"""From what a user calls a model, and its parameters, to a checked `Model`."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from critsweep.runner.config.declarations import as_written, declared_model, is_declaration
from critsweep.runner.config.plugin import Plugin, names_plugin, plugin_of
from critsweep.runner.errors import BadInput, suggestion
from critsweep.sims.catalogue import DECLARATIONS, MODELS
from critsweep.sims.declared.declaration import Declaration
from critsweep.sims.model import Model, describe
from critsweep.sims.protocol import check_members

_NAMES = {kind: name for name, kind in MODELS.items()}


def spelt_out(reference: Any) -> tuple[Any, dict[str, Any]]:
    """A model's name, and the parameters that an instance has set, as a sweep file has them."""
    if isinstance(reference, Declaration) and reference.sampler != "auto":
        return reference.written, {"sampler": reference.sampler}
    if isinstance(reference, str) or is_declaration(reference):
        return as_written(reference), {}
    if isinstance(reference, Plugin):
        return reference.name, {}
    kind = reference if isinstance(reference, type) else type(reference)
    state = {} if kind is reference else getattr(reference, "__dict__", {})
    simple: dict[str, Any] = {
        k: v for k, v in state.items() if isinstance(v, int | float | str) and k[0] != "_"
    }
    if kind in _NAMES and isinstance(state.get("lattice"), dict):
        simple["lattice"] = state["lattice"]
    changed = {key: value for key, value in simple.items() if value != defaults(kind).get(key)}
    return _NAMES.get(kind, kind.__name__), changed


def defaults(kind: Any) -> dict[str, Any]:
    """A class's parameters. One that has no default is `dataclasses.MISSING`."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {field.name: field.default for field in fields if field.init}


def model_of(
    reference: Any,
    parameters: Mapping[str, Any],
    base: Path = Path(),
    where: str = "",
    siblings: Iterable[str] = (),
) -> Model:
    """Errors name the field after `where`, and may suggest one of `siblings`."""
    if is_declaration(reference):
        return declared_model(reference, parameters, base, where, siblings)
    origin: type | Plugin
    name, preset = spelt_out(reference)
    if not isinstance(reference, Plugin) and name in MODELS:
        origin, parameters, source = MODELS[name], {**preset, **parameters}, ""
    elif names_plugin(reference):
        origin = plugin_of(reference, base, f"{where}model")
        name, source = f"{origin.name}#{origin.fingerprint}", origin.source  # an edit renames it
    else:
        hint = suggestion(name, [*MODELS, *DECLARATIONS])
        raise BadInput(f"{where}model: unknown model '{name}'. {hint}")
    kind = _loaded(origin)
    accepted = defaults(kind) if isinstance(kind, type) else {}
    for key in parameters:
        if key not in accepted:
            choices = [*accepted, *siblings]
            hint = suggestion(key, choices) if choices else "This model has no parameters."
            raise BadInput(f"{where}{key}: unknown key. {hint}")
    try:
        definition = _build(origin, parameters)
        check_members(definition)
        values = {key: getattr(definition, key) for key in accepted}
        # A parameter that a built-in model gains later must rename none of its stored work.
        always = accepted if isinstance(origin, Plugin) else getattr(kind, "always_named", ())
        named = {k: v for k, v in values.items() if k in always or v != accepted[k]}
        identity = json.dumps({**named, "model": name}, sort_keys=True)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or ", ".join(parameters) or "model"
        raise BadInput(f"{where}{place}: {problem['msg'].removeprefix('Value error, ')}") from None
    except ValueError as error:
        raise BadInput(f"{where}model: {error}") from None
    except (Exception, SystemExit) as error:  # anything at all can go wrong in the user's code
        raise BadInput(f"{where}model: {describe(error, source)}") from error
    if isinstance(origin, Plugin) and not isinstance(kind, type):
        return Model(json.dumps({**preset, "model": name}, sort_keys=True), origin.load, source)
    version = 1 if isinstance(origin, Plugin) else definition.version
    return Model(identity, partial(_rebuilt, origin, json.dumps(values)), source, version)


def _loaded(origin: type | Plugin) -> Any:
    return origin.load() if isinstance(origin, Plugin) else origin


def _build(origin: type | Plugin, parameters: Mapping[str, Any]) -> Any:
    if not isinstance(kind := _loaded(origin), type):
        return kind
    return TypeAdapter(kind).validate_python(parameters) if defaults(kind) else kind()


@cache
def _rebuilt(origin: type | Plugin, parameters: str) -> Any:
    return _build(origin, json.loads(parameters))
