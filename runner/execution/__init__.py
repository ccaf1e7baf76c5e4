"""Doing jobs: on Ray's actors and Tune, or in this process."""
