"""Lattice models and their samplers."""
