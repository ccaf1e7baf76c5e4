"""The built-in lattice models, by the names that users type."""

from pathlib import Path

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
