"""The output folder: stored work, the record of a sweep, and its results."""
