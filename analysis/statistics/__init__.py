"""Errors along Markov chains, and straight-line fits."""
