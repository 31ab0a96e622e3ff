#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test.
#
#   tests/run.sh [-B FOLDER] [-DNAME=VALUE]... [CTEST OPTION]...
#   tests/run.sh -B build-sanitize -DMARLIK_SANITIZE=ON -R unit
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
build=$root/build
settings=(-DMARLIK_TESTS=ON)
while (($# > 0)); do
    case $1 in
    -B) build=${2:?-B needs a folder} && shift 2 ;;
    -D?*) settings+=("$1") && shift ;;
    *) break ;;
    esac
done

"$root/jobs/setup.sh" test
cmake -S "$root" -B "$build" --log-level=WARNING "${settings[@]}"
cmake --build "$build" --parallel "$(nproc)" >/dev/null

# Tests spend much of their time waiting for MPI to start, so more run than there are cores.
status=0
ctest --test-dir "$build" --parallel $((2 * $(nproc))) --output-on-failure --no-tests=error "$@" ||
    status=$?

# CTest lists a file as skipped only if all of it was. These are the single cases.
grep -h '^SKIPPED' "$build/Testing/Temporary/LastTest.log" || true
exit $status
