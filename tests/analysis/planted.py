from critsweep.analysis.statistics.ensemble import Chain, Ensemble


def ensemble(size, control, order):
    return Ensemble(size, control, [Chain({"order_parameter": order})])
