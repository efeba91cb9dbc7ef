#!/usr/bin/env bash
# Runs a study as a SLURM job array, and then writes its report.
#
#   workflows/slurm-array.sh STUDY STORE PARTS [options for sbatch]
#   workflows/slurm-array.sh study.yaml results/study.zarr 100 --time=30 --cpus-per-task=4 --mem-per-cpu=1G
#
# `varimp plan STUDY --parts PARTS` gives each part's time and memory. Submitting again resumes.
set -euo pipefail
[ $# -ge 3 ] || { sed -n '2,7s/^# \?//p' "$0" >&2; exit 2; }
export VARIMP_STUDY=$1 VARIMP_STORE=$2 VARIMP_PARTS=$3
shift 3

varimp plan "$VARIMP_STUDY" --store "$VARIMP_STORE"
mkdir -p varimp-logs
common=(--parsable --export=ALL "$@")
run='varimp run "$VARIMP_STUDY" --store "$VARIMP_STORE" --workers "${SLURM_CPUS_PER_TASK:-1}"'

array=$(sbatch "${common[@]}" --job-name=varimp-part --output=varimp-logs/part-%A-%a.out \
  --array="1-$VARIMP_PARTS" --wrap="exec $run"' --part "$SLURM_ARRAY_TASK_ID/$VARIMP_PARTS"')

# A whole run, so that it also does whatever a part left undone.
report=$(sbatch "${common[@]}" --job-name=varimp-report --output=varimp-logs/report-%j.out \
  --dependency="afterany:${array%%;*}" --wrap="exec $run")

echo "Submitted the array $array and the report $report. Logs go to varimp-logs/."
