"""`critsweep fit`: its command, and the reading of tables."""
