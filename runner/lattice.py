"""A lattice model together with the name and parameters that identify it."""

import dataclasses
import difflib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError

from critsweep.runner.errors import BadInput
from critsweep.sims.protocol import LatticeModel
from critsweep.sims.registry import MODELS


@dataclass(frozen=True)
class Lattice:
    identity: str  # JSON: the model's name and every parameter, defaults included
    model: LatticeModel = field(compare=False)

    @property
    def description(self) -> dict[str, Any]:
        return json.loads(self.identity)

    @property
    def states(self) -> int:
        return len(self.model.site_values)


def suggestion(word: object, choices: Iterable[str]) -> str:
    options = sorted(choices)
    close = difflib.get_close_matches(str(word).lower(), options, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(options)}."


def lattice_of(
    name: str, parameters: Mapping[str, Any], where: str = "", siblings: Iterable[str] = ()
) -> Lattice:
    """Build a model. Errors name the field after `where`, and may suggest one of `siblings`."""
    if name not in MODELS:
        raise BadInput(f"{where}model: unknown model '{name}'. {suggestion(name, MODELS)}")
    accepted = [parameter.name for parameter in dataclasses.fields(MODELS[name])]
    for key in parameters:
        if key not in accepted:
            raise BadInput(f"{where}{key}: unknown key. {suggestion(key, [*accepted, *siblings])}")
    try:
        model: Any = TypeAdapter(MODELS[name]).validate_python(parameters)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or ", ".join(parameters)
        raise BadInput(f"{where}{place}: {problem['msg'].removeprefix('Value error, ')}") from None
    return Lattice(json.dumps({"model": name, **dataclasses.asdict(model)}, sort_keys=True), model)
