#!/bin/bash
# Runs a sweep inside one allocation, with no process on the login node:
#
#     sbatch clusters/allocation.sbatch sweep.py SWEEP --out DIR
#
# Edit the lines below, or give the same options to sbatch. Submit it again to resume.

#SBATCH --job-name=critsweep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --time=4:00:00
##SBATCH --partition=gpu
##SBATCH --account=my-project
##SBATCH --gres=gpu:2

set -e

# The job inherits the environment that sbatch was called in. Add what is missing from it:
# module load cuda
# source ~/venvs/critsweep/bin/activate

# A folder that every node sees, if your home is not one:
# export CRITSWEEP_SHARED_FOLDER=/scratch/me/clusters

exec python -P -m critsweep.clusters.allocation "$@"
