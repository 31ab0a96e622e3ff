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

# Open MPI refuses root, and would bind every job on the machine to the same first cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
exec nice mpirun -n "$ranks" "$program" run "${arguments[@]}"
