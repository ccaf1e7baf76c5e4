"""Keras networks: an objective on a trunk."""
