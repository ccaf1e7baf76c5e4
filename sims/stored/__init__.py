"""Readers of configurations that another program stored. `docs/data.md` is the manual."""

from critsweep.sims.stored.contents import Catalogue, catalogue
from critsweep.sims.stored.errors import BadData
from critsweep.sims.stored.files import Files

__all__ = ["BadData", "Catalogue", "Files", "catalogue"]
