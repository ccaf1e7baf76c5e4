"""Faster chains for one family: Ising and Potts ferromagnets, on any lattice."""
