"""Kernels that are generated from a Hamiltonian, and update 16 replicas at once."""
