"""Markov chains, and the choice among them."""
