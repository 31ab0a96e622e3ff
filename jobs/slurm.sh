#!/usr/bin/env bash
# Submits one job to SLURM. Three minutes before its time limit it saves its work and requeues
# itself, until it is done. The site's settings are in site.sh.
#
#   jobs/slurm.sh [--SBATCH-OPTION=VALUE]... CONFIG [MARLIK OPTION]...
#   jobs/slurm.sh --ntasks=128 --time=12:00:00 job.yaml -o results.h5
#SBATCH --output=marlik-%j.out
#SBATCH --job-name=marlik
#SBATCH --ntasks=16
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# SLURM runs a copy of this script, and remembers where the original is.
script=$0
[[ ${0##*/} != slurm_script ]] || script=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed -n 1p)
jobs=$(dirname "$(readlink -f "${script%%.sh *}")")
# shellcheck source=common.sh
source "$jobs/common.sh"

if [[ ${0##*/} != slurm_script ]]; then
    split_arguments "$@"
    submit "${own_options[@]}" "$(readlink -f "$0")" "${arguments[@]}"
elif [[ ${1:-} == --cases ]]; then # from array.sh: their number, a setting and an output for each
    ((SLURM_ARRAY_TASK_ID < $2)) || refuse "the array has only $2 cases"
    chosen=("${@:3 + 2 * SLURM_ARRAY_TASK_ID:2}")
    run_and_requeue "${@:3 + 2 * $2}" --set "${chosen[0]}" -o "${chosen[1]}"
else
    run_and_requeue "$@"
fi
