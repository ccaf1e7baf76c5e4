"""A user's own observable: a function of configurations, as `file.py:name` or from Python."""

from pathlib import Path
from typing import Any

from critsweep.runner.config.plugin import names_plugin, plugin_of
from critsweep.runner.errors import BadInput
from critsweep.sims.model import Observable


def observable_of(reference: Any, base: Path, where: str) -> Observable:
    if not names_plugin(reference):
        raise BadInput(f"{where}: name a function, as in my_file.py:{reference}")
    plugin = plugin_of(reference, base, where)
    if not callable(plugin.load()):
        raise BadInput(f"{where}: {plugin.name} is not a function")
    return Observable(plugin.name, plugin.fingerprint, plugin.load, plugin.source)
