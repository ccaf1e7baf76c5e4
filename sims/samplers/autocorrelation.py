"""Integrated autocorrelation times, with the automatic window of Madras and Sokal (1988)."""

import numpy as np

_WINDOW = 5  # in units of τ


def integrated_time(series: np.ndarray) -> float:
    """The largest τ = ½ + Σ ρ(t) among the observables of series[observable, replica, time].

    Deviations are from the mean of all replicas, so replicas that disagree make τ long.
    """
    length = series.shape[-1]
    lags = np.arange(length // 2 + 1)
    padded = 1 << int(length + lags[-1]).bit_length()
    slowest = 0.5
    for values in series:
        if values.min() == values.max():
            continue
        power = np.abs(np.fft.rfft(values - values.mean(), padded)) ** 2
        covariance = np.fft.irfft(power.sum(0))[lags] / (length - lags)
        tau = np.cumsum(covariance / covariance[0]) - 0.5
        settled = lags >= _WINDOW * tau
        slowest = max(slowest, tau[settled.argmax()] if settled.any() else tau.max())
    return float(slowest)


def for_averages(spacing: int) -> int:
    """Samples that are only averaged need not be independent. Covariances, which forget twice as
    fast as means, gain most from closer ones."""
    return (spacing + 1) // 2
