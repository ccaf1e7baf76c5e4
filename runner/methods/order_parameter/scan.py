"""A first look at the whole range, in whole configurations: which features order, if any?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from critsweep.analysis.transitions import order
from critsweep.analysis.transitions.components import is_new, ordered_ends, ordered_span
from critsweep.runner.methods.order_parameter.trial import shuffled_amplitudes, shuffled_cells
from critsweep.runner.store.chunks import Chunk
from critsweep.runner.store.files import Store, stream
from critsweep.sims.features.fourier import Modes, structure_factor
from critsweep.sims.features.local import FAMILIES, Cells, Family
from critsweep.sims.features.naming import name_order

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

    def means(self, place: int) -> np.ndarray:
        """As [configuration, feature]."""
        cells = self._cells(self.chunks[place])
        return np.transpose(
            [f.reshape(len(f), -1).mean(1) for family in FAMILIES for f in cells.features(family)]
        )

    def _amplitudes(self, place: int, modes: Modes) -> np.ndarray:
        return shuffled_amplitudes(self.store, self.chunks[place], modes, stream(place))

    @cached_property
    def broken_symmetry(self) -> tuple[Modes, list[int]] | None:
        """The first modes in which an end has an order of its own, and which do: 0, −1 or both."""
        order.check_one_region(self.spectra)
        for family, spectra in self.spectra.items():
            if not (spectra[0].ordered or spectra[-1].ordered):
                continue
            modes = Modes(family, *order.ordered_wavevectors(spectra))
            rows = {n: self._amplitudes(n, modes) for n, each in enumerate(spectra) if each.ordered}
            ends = [rows[n] for n in (0, len(spectra) - 1) if n in rows]
            uniform = modes.uniform(ends[0])
            new = [n in rows and is_new(rows[n], ends, uniform) for n in range(len(spectra))]
            order.check_no_other_order(spectra, new)
            if len(ends) == 1:
                return modes, [0 if spectra[0].ordered else -1]
            if found := ordered_ends(ends[0], ends[1], uniform):
                return modes, found
        return None

    def lies_within(self, known: Sequence[Modes]) -> bool:
        """Whether the first family to order does so at these wavevectors alone."""
        for family, spectra in self.spectra.items():
            if any(spectrum.ordered for spectrum in spectra):
                found = Modes(family, *order.ordered_wavevectors(spectra)).wavevectors
                return found <= {k for m in known if m.family == family for k in m.wavevectors}
        return True

    def name(self, place: int) -> str:
        """The order at one control value, if there is any."""
        for family, spectra in self.spectra.items():
            if spectra[place].ordered:
                modes = Modes(family, *order.ordered_wavevectors([spectra[place]]))
                rows = self._amplitudes(place, modes)
                return name_order(
                    self.chunks[0].model, modes, ordered_span(rows, modes.uniform(rows))
                )[1]
        return ""
