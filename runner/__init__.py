"""The sweep file, the store, Ray, MLflow and the command line."""
