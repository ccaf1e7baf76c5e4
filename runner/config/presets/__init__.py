"""Sweeps that run by name."""
