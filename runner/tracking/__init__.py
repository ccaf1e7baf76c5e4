"""MLflow: what is recorded, where, and its UI."""
