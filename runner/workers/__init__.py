"""Ray: starting or joining it, sampling in actors, and training in Tune."""
