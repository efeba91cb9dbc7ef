# varimp run STUDY --cluster slurm.yaml
# Any other key of dask-jobqueue's cluster class can be added here.
kind: slurm             # or pbs, sge, lsf, oar, moab, htcondor
jobs: 10                # kept in the queue: one that ends is replaced
cores: 8                # for each job
memory: 8GB             # for each job; `varimp plan` says how much a core needs
walltime: "01:00:00"
# queue: compute
# account: my-project
# interface: ib0        # the network that joins this machine and the nodes
# host: 10.0.0.5        # or this machine's address on it
# job_script_prologue: ["module load python"]
