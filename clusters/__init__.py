"""Running on Slurm."""
