"""Records of earlier formats, in today's. They are converted as they are read."""

from typing import Any

_FIRST = {"versions": (1, 1)}


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    if record["format"] == 1:
        record = record | {"format": 2, "systems": list(map(_by_method, record["systems"]))}
    return record


def _by_method(system: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one study for the default method, and one for all of the papers' together."""
    studies = []
    if search := system.get("search"):
        cuts = [{"searches": [search | {"range": system["range"]}]}]
        shown = {name: search[name] for name in ("points", "gallery")}
        studies.append(("order-parameter", "OrderParameter", shown | {"cuts": cuts}))
    interval = system.get("interval", {"expanded": {}})
    for name, expanded in interval["expanded"].items():
        # It keeps every method's trials. Their rows say whose they are.
        own = {"expanded": expanded, "histogram": interval["histograms"].get(name)}
        studies.append((name, "Crossings", interval | own))
    methods = [{"name": n, "identity": n, "kind": k, "study": s} | _FIRST for n, k, s in studies]
    return system | {"methods": methods}
