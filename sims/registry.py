"""The built-in lattice models, by the names that users type."""

from critsweep.sims.directed_percolation import BondDP
from critsweep.sims.spin_models import Ising, Potts

MODELS: dict[str, type] = {"bond-dp": BondDP, "ising": Ising, "potts": Potts}
