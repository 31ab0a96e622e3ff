#!/usr/bin/env bash
# Installs what is missing, builds, and times marlik beside its peers. Arguments go to speed.py.
set -euo pipefail

root=$(readlink -f "$(dirname "$(readlink -f "$0")")/../..")

"$root/jobs/setup.sh" bench >&2
cmake -S "$root" -B "$root/build" --log-level=WARNING >&2
cmake --build "$root/build" --parallel "$(nproc)" --target marlik >/dev/null
exec "${MARLIK_PYTHON:-/usr/bin/python3}" "$root/tests/bench/speed.py" "$@"
