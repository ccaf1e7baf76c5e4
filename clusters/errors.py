"""How a cluster fails."""


class ClusterError(RuntimeError):
    """The cluster cannot do what was asked. The message says why and what to change."""


class NotNow(ClusterError):
    """Slurm may well do later what it has just refused."""


class NoAnswer(NotNow):
    """Slurm's controller did not reply. It may have done what was asked all the same."""
