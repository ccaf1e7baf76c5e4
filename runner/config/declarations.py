"""Models that are written down: as a mapping, in a YAML file, or in the catalogue."""

import json
import os
from collections.abc import Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from critsweep.runner.config.yaml_file import read_yaml
from critsweep.runner.errors import BadInput, suggestion
from critsweep.runner.store.files import digest
from critsweep.sims.catalogue import DECLARATIONS
from critsweep.sims.declared.declaration import PHYSICS, Declaration
from critsweep.sims.declared.model import Declared
from critsweep.sims.declared.rule_model import DeclaredRule
from critsweep.sims.model import Model


def is_declaration(reference: Any) -> bool:
    if isinstance(reference, str):
        return reference in DECLARATIONS or reference.lower().endswith((".yaml", ".yml"))
    return isinstance(reference, Mapping | os.PathLike | Declaration)


def as_written(reference: Any) -> Any:
    """As a sweep file would have it."""
    if isinstance(reference, str | os.PathLike):
        return os.fspath(reference)
    return reference.written if isinstance(reference, Declaration) else _plain(reference)


def declared_model(
    reference: Any, settings: Mapping[str, Any], base: Path, where: str, siblings: Iterable[str]
) -> Model:
    declaration, name = reference, "model"
    if isinstance(reference, Declaration):
        declaration, settings = reference.written, {"sampler": reference.sampler, **settings}
    elif not isinstance(reference, Mapping):
        declaration = read_yaml(DECLARATIONS.get(reference) or base / Path(reference).expanduser())
        name = f"model {reference}"
    if isinstance(declaration, Mapping) and "systems" in declaration:
        raise BadInput(f"{where}{name}: this is a sweep. Give a file with only a model's own keys")
    try:
        for key in settings.keys() - set(accepted := Declaration.settable(declaration)):
            if key != declaration.get("control", "T"):
                raise BadInput(
                    f"{where}{key}: unknown key. {suggestion(key, [*accepted, *siblings])}"
                )
        model = declare(declaration, **settings)
    except BadInput:
        raise
    except ValueError as error:
        raise BadInput(f"{where}{name}: {error}") from None
    # The same physics has the same samples, wherever it was written.
    written = model.written
    form = json.dumps([written[key] for key in PHYSICS if key in written], sort_keys=True)
    named = {**model.settings, "model": f"declared#{digest(form)}"}
    build = partial(_rebuilt, json.dumps(written), model.sampler)
    return Model(json.dumps(named, sort_keys=True), build, version=model.version)


def declare(declaration: Mapping[str, Any], /, **settings: Any) -> Any:
    return (DeclaredRule if "rule" in declaration else Declared)(declaration, **settings)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


@cache
def _rebuilt(written: str, sampler: str) -> Any:
    return declare(json.loads(written), sampler=sampler)
