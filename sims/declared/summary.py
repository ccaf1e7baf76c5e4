"""What `critsweep check` says of a declaration."""

import math
from collections import Counter

from critsweep.sims.declared.hamiltonian import Hamiltonian
from critsweep.sims.declared.involutions import sublattice_flips
from critsweep.sims.declared.lattices import Lattice
from critsweep.sims.declared.symmetries import symmetries


def neighbour_counts(lattice: Lattice, shells: set[int]) -> str:
    parts = []
    for shell in sorted(shells):
        counts = Counter(site[-1] for pair in lattice.shell(shell) for site in pair)
        each = [str(counts[index]) for index in range(lattice.cell_sites)]
        parts.append(f"{'/'.join(each if len(set(each)) > 1 else each[:1])} in shell {shell}")
    return ", ".join(parts)


def symmetries_found(hamiltonian: Hamiltonian, size: int) -> str:
    found, spin, parts = symmetries(hamiltonian), hamiltonian.spin, []
    for each in found.classes:
        names = ", ".join(str(spin.site_values[n]) for n in each)
        parts.append(f"any permutation of {names if len(names) < 30 else f'{len(each)} states'}")
    if found.axes:
        about = "" if len(found.axes) == 2 * spin.components - 3 else " about one axis"
        parts.append(f"any rotation of the spins{about}")
    elif len(found.turns) > math.prod(math.factorial(len(each)) for each in found.classes):
        parts.append(f"a group of {len(found.turns)} maps of the spins")
    if sublattice_flips(hamiltonian, size)[1]:
        parts.append("flips of some sites alone")
    total = len(hamiltonian.lattice.motions)
    parts.append(f"{len(found.motions)} of the lattice's {total} rotations and reflections")
    return "; ".join([*parts, "translations"])
