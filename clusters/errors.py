"""How a cluster fails."""


class ClusterError(RuntimeError):
    """The cluster cannot do what was asked. The message says why and what to change."""
