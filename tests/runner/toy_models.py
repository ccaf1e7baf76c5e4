"""Models with planted answers, which enter by the door for users' own."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from critsweep.sims.packing import pack
from critsweep.sims.protocol import NotEquilibrated, Samples


@dataclass(frozen=True)
class Planted:
    """Each configuration has a density, drawn from an exact scaling form, and independent sites.

    The transitions lie at `at` (and `also`), with the exponent 1/ν = `sharpening`.
    """

    at: float = 0.437
    also: float | None = None
    sharpening: float = 1.0
    shuffle: str = "nothing"
    frozen_size: int = 0
    hardest_size: int = 4096

    control = "x"
    site_values = (0, 1)
    interchangeable = ()
    default_range = (0.0, 1.0)

    def shape(self, size):
        return size, size

    def check_control(self, value):
        pass

    def sample(self, size, control, count, rng):
        if size > self.hardest_size or (self.hardest_size < 4096 and (size, control) == (24, 0)):
            raise NotEquilibrated("its chains stick")
        x = {
            "nothing": control,
            "samples": rng.random(count),
            "ensembles": np.sin(1e4 * control) / 2 + 0.5,
        }[self.shuffle]
        steps = [
            expit(30 * (x - at) * (size / 24) ** self.sharpening + rng.normal(size=count))
            for at in (self.at, self.also)
            if at is not None
        ]
        # Filled from the top, so that the density itself carries no noise.
        filled = np.mean(steps, axis=0) * size**2
        filled *= size != self.frozen_size
        packed = pack(np.arange(size**2) < filled[:, None], 2)
        return Samples(packed, notes={"work": 2e-9 * count * size**2})
