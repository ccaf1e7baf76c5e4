# A Ray cluster on Slurm. On a login node:
#
#     ray submit clusters/slurm.yaml sweep.py -- SWEEP --out DIR
#
# Ray's head runs on the login node and does no work. Each worker is a Slurm job, submitted when
# there is work for it and cancelled when there is none. Change the places marked EDIT;
# docs/cluster.md has the details.

cluster_name: critsweep

provider:
  type: external
  module: critsweep.clusters.launcher.SlurmLauncher

  # EDIT: a folder that the login node and all compute nodes see, for the token and the job logs.
  shared_folder: ~/.critsweep/clusters

  # EDIT: options for every job. Any long option of sbatch works; null leaves it out.
  sbatch:
    partition: null
    account: null
    time: "4:00:00"  # A worker that reaches its limit is replaced, and its trials resume.

# EDIT: shell lines that each job runs first. Jobs inherit your environment and use your Python.
worker_setup_commands: []
#  - module load cuda

# EDIT: the size of one job of each kind, and how many there may be. `node_config` holds further
# sbatch options, which override those above.
available_node_types:
  cpu:  # samples configurations, and trains if there is no GPU type
    resources: {CPU: 4}
    node_config: {mem: 8G}
    max_workers: 8
  gpu:  # trains; set max_workers to 0 if you have no GPUs
    resources: {CPU: 4, GPU: 1}
    node_config: {mem: 16G}  # for instance {mem: 16G, partition: gpu, gres: "gpu:a100:1"}
    max_workers: 4
  head:
    resources: {}
    node_config: {}
    max_workers: 0

max_workers: 100  # of all kinds together
idle_timeout_minutes: 1

# Ray requires these; leave them as they are.
head_node_type: head
setup_commands: []
head_setup_commands: []
