"""The built-in lattice models, by the names that users type."""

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
