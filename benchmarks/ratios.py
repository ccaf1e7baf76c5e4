"""One line for each ratio, beside its target."""


def at_least(target, label, slow, fast, unit="s"):
    """`slow` is the peer or the baseline."""
    _show(label, f"{slow:.4g} / {fast:.3g} {unit}", slow / fast, "≥", target, slow >= target * fast)


def at_most(target, label, part, whole, unit="s"):
    _show(
        label, f"{part:.3g} / {whole:.3g} {unit}", part / whole, "≤", target, part <= target * whole
    )


def _show(label, figures, ratio, sense, target, met):
    print(
        f"{label:<56} {figures:>24} = {ratio:<8.3g} {sense} {target:<5} {'' if met else 'MISSED'}",
        flush=True,
    )
