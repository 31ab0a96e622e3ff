#!/usr/bin/env bash
# Runs one job on this machine, with a rank on each core, at a priority that leaves it usable.
# Ctrl-C saves the work, and the same command resumes it.
#
#   jobs/workstation.sh [--ranks=N] CONFIG [MARLIK OPTION]...
#   jobs/workstation.sh data.csv --target strength
set -euo pipefail

jobs=$(dirname "$(readlink -f "$0")")
# shellcheck source=common.sh
source "$jobs/common.sh"

# A second hardware thread adds little to dense linear algebra, and would halve a rank's memory.
cores=$(lscpu --parse=core,socket | grep -v '^#' | sort -u | wc -l)
allowed=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
ranks=$((cores < allowed ? cores : allowed))
split_arguments "$@"
for option in "${own_options[@]}"; do
    [[ $option =~ ^--ranks=([1-9][0-9]*)$ ]] || usage 2
    ranks=${BASH_REMATCH[1]}
done
prepare

run_here nice mpirun -n "$ranks" "$program" run "${arguments[@]}"
