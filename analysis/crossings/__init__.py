"""The papers' analysis: crossings of P0, the interval rule, and extrapolation in 1/L."""
