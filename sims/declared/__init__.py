"""Models that are written down, not programmed."""
