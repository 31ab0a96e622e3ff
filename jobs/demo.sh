#!/usr/bin/env bash
# From a fresh checkout to a ranking: installs what is missing, builds, and runs configs/demo.yaml
# on this machine's cores. Arguments go to `marlik run`.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
build=$root/build
cores=$(nproc)
jobs=$root/jobs
# shellcheck source=common.sh
source "$jobs/common.sh"

"$root/jobs/setup.sh" build
echo "Building in $build"
cmake -S "$root" -B "$build" --log-level=WARNING
cmake --build "$build" --parallel "$cores" --target marlik >/dev/null

run_here mpirun -n $((cores < 4 ? cores : 4)) \
    "$build/marlik" run "$root/configs/demo.yaml" -o "$build/demo.h5" --overwrite "$@"
