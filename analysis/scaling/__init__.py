"""Finite-size scaling: one ansatz, one fitter and one average."""
