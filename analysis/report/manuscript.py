"""The results as a LaTeX table, and the run's settings as a methods paragraph."""

from collections.abc import Mapping

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.report.results import SystemResult

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
    }
)


def latex_table(systems: list[SystemResult]) -> str:
    def number(estimate: Estimate | None) -> str:
        return f"${estimate}$" if estimate else "--"

    rows = [
        # The braces keep a leading [ or * from being read as part of the previous row's end.
        f"{{{system.name.translate(_ESCAPES)}}} & {found.method.translate(_ESCAPES)} & "
        f"{found.order} & {number(found.critical_point)} & {number(found.nu)} \\\\"
        for system in systems
        for found in system.methods
    ]
    head = r"System & Method & Order & Critical point & $\nu$ \\"
    lines = [r"\begin{tabular}{lllll}", r"\hline", head, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def methods_text(systems: list[SystemResult], versions: Mapping[str, str], seed: int) -> str:
    software = f"critsweep {versions.get('critsweep', '')}".strip()
    return "\n".join(
        f"We analysed {system.name} with {software}, from the seed {seed}. {system.sampling} "
        f"{found.procedure}\n"
        for system in systems
        for found in system.methods
    )
