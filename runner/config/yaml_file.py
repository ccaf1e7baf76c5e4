"""YAML as people mean it."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from critsweep.runner.errors import BadInput

_LARGEST_FILE = 1 << 20
_MOST_VALUES = 10**6  # with every alias written out


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        @cache
        def values(node: yaml.Node) -> int:
            if isinstance(node, yaml.ScalarNode):
                return 1
            pairs = node.value if isinstance(node, yaml.MappingNode) else [node.value]
            return 1 + sum(values(child) for pair in pairs for child in pair)

        if values(node) > _MOST_VALUES:
            raise yaml.YAMLError(f"its aliases expand to more than {_MOST_VALUES:,} values")
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would let the later of two equal keys win in silence."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        """YAML 1.1 would read 016 as octal, and 1:30 in base 60."""
        if re.fullmatch(r"[-+]?\d+", digits := node.value.replace("_", "")):
            return int(digits)
        return node.value if ":" in digits else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise BadInput(f"{path}: it may be at most 1 MiB")
        with path.open("rb") as file:
            return yaml.load(file, _Loader)
    except RecursionError:
        raise BadInput(f"{path}: it is nested too deeply, or an alias contains itself") from None
    except BadInput:
        raise
    except (yaml.YAMLError, OSError, ValueError) as error:
        raise BadInput(f"{path}: {error}") from None
