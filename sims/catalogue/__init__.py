"""The built-in lattice models, by the names that users type."""

from pathlib import Path

import yaml

from critsweep.sims.directed_percolation import BondDP, DomanyKinzel, SiteDP
from critsweep.sims.percolation import SitePercolation
from critsweep.sims.spin_models import Ising, Potts

MODELS: dict[str, type] = {
    "bond-dp": BondDP,
    "site-dp": SiteDP,
    "domany-kinzel": DomanyKinzel,
    "site-percolation": SitePercolation,
    "ising": Ising,
    "potts": Potts,
}
DECLARATIONS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def summary(name: str) -> str:
    text = MODELS[name].__doc__ if name in MODELS else declaration_text(name)
    return str(text).splitlines()[0].removeprefix("# ")


def declaration_text(name: str) -> str | None:
    """As YAML. None for a model that is programmed."""
    if name in DECLARATIONS:
        return DECLARATIONS[name].read_text(encoding="utf-8")
    if not hasattr(model := MODELS[name](), "declaration"):
        return None
    body = yaml.safe_dump(model.declaration, default_flow_style=None, sort_keys=False)
    return f"# {summary(name)}\n{body}"
