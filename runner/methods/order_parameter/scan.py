"""A first look at the whole range, in whole configurations: which features order, if any?"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from critsweep.analysis.transitions import order
from critsweep.analysis.transitions.components import ordered_end
from critsweep.runner.methods.order_parameter.trial import shuffled_amplitudes, shuffled_cells
from critsweep.runner.store.chunks import Chunk
from critsweep.runner.store.files import Store, stream
from critsweep.sims.features.fourier import Modes, structure_factor
from critsweep.sims.features.local import FAMILIES, Cells, Family

_MOST_CONFIGURATIONS, _MOST_SITES = 64, 1 << 20  # transformed at each control value


@dataclass(frozen=True)
class Scan:
    store: Store
    chunks: list[Chunk]  # in rising order of the control
    axes: int
    unsampled: list[float] = field(default_factory=list)  # where the sampler refused

    @cached_property
    def spectra(self) -> dict[Family, list[order.Spectrum]]:
        found: dict[Family, list[order.Spectrum]] = {family: [] for family in FAMILIES}
        for chunk in self.chunks:
            cells = self._cells(chunk)
            for family, spectra in found.items():
                spectra.append(order.Spectrum.of(chunk.control, structure_factor(cells, family)))
        return found

    def _cells(self, chunk: Chunk) -> Cells:
        most = min(_MOST_CONFIGURATIONS, 16 + _MOST_SITES // chunk.model.sites(chunk.size))
        return shuffled_cells(self.store, chunk, self.axes, stream(chunk.key), most)

    def means_at_ends(self) -> list[np.ndarray]:
        """Each as [configuration, feature]."""
        return [
            np.transpose(
                [f.reshape(len(f), -1).mean(1) for family in FAMILIES for f in end.features(family)]
            )
            for end in (self._cells(self.chunks[0]), self._cells(self.chunks[-1]))
        ]

    def broken_symmetry(self) -> tuple[Modes, int] | None:
        """The modes that order, and at which end: 0 or −1."""
        if (family := order.ordered_family(self.spectra)) is None:
            return None
        spectra = self.spectra[family]
        modes = Modes(family, *order.ordered_wavevectors(spectra))
        end: int | None = 0 if spectra[0].ordered else -1
        if spectra[0].ordered and spectra[-1].ordered:
            first, last = (
                shuffled_amplitudes(self.store, self.chunks[i], modes, stream(i)) for i in (0, -1)
            )
            end = ordered_end(first, last, modes.uniform(first))
        return None if end is None else (modes, end)
