#!/usr/bin/env bash
# Runs a study on one node: sbatch workflows/slurm-job.sbatch STUDY [options for varimp run]
# If the time runs out, submit it again: it resumes.
#SBATCH --job-name=varimp
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00
exec varimp run --workers "$SLURM_CPUS_PER_TASK" "$@"
