#!/usr/bin/env bash
# From a fresh checkout to a ranking: installs what is missing, builds, and runs configs/demo.yaml
# on this machine's cores. Arguments go to `marlik run`.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
build=$root/build
cores=$(nproc)

"$root/jobs/setup.sh" build
echo "Building in $build"
cmake -S "$root" -B "$build" --log-level=WARNING
cmake --build "$build" --parallel "$cores" --target marlik >/dev/null

# Open MPI refuses root, and counts cores where nproc counts hardware threads.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
mpirun -n $((cores < 4 ? cores : 4)) \
    "$build/marlik" run "$root/configs/demo.yaml" -o "$build/demo.h5" --overwrite "$@"
