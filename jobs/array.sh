#!/usr/bin/env bash
# Submits a SLURM array that runs one config on each of several targets or data files. Each task is
# a job of slurm.sh, and writes CONFIG-NAME.h5 in the current folder.
#
#   jobs/array.sh [--SBATCH-OPTION=VALUE]... CONFIG --targets NAME... [MARLIK OPTION]...
#   jobs/array.sh [--SBATCH-OPTION=VALUE]... CONFIG --files FILE... [MARLIK OPTION]...
set -euo pipefail

jobs=$(dirname "$(readlink -f "$0")")
# shellcheck source=common.sh
source "$jobs/common.sh"

split_arguments "$@"
set -- "${arguments[@]}"
config=$1 kind=${2:-}
[[ $kind == --targets || $kind == --files ]] || usage 2
shift 2

stem=${config##*/}
cases=() # a setting and an output for each task
targets=() # none is an input of another
declare -A item_of
while (($# > 0)) && [[ $1 != -* ]]; do
    key=data.target value=$1 name=${1#/}
    if [[ $kind == --files ]]; then
        [[ -f $1 ]] || refuse "there is no file '$1'"
        key=data.file value=$(realpath --no-symlinks "$1")
        name=$(realpath --no-symlinks --relative-base=. "$1")
        [[ $name != /* ]] || name=${name##*/}
        [[ ${name##*/} != ?*.* ]] || name=${name%.*}
    fi
    output=${stem%.*}-${name//\//_}.h5
    [[ -z ${item_of[$output]:-} ]] || refuse "'${item_of[$output]}' and '$1' would both write $output"
    item_of[$output]=$1
    [[ $kind == --files ]] || targets+=("\"$1\"")
    quote="'"
    cases+=("$key='${value//$quote/$quote$quote}'" "$output") # quoted, or YAML would interpret it
    shift
done
((${#cases[@]} > 0)) || usage 2
for option; do
    [[ $option != -o* && $option != --output* ]] || refuse "each task names its own output; drop $option"
    [[ $kind == --files || $option != --exclude* ]] || refuse "write --set data.exclude=[...] for $option"
done
[[ $kind == --files ]] || set -- "$@" --exclude="$(IFS=, && echo "${targets[*]}")"

submit --array="0-$((${#item_of[@]} - 1))" --output=marlik-%A_%a.out "${own_options[@]}" \
    "$jobs/slurm.sh" --cases "${#item_of[@]}" "${cases[@]}" "$config" "$@"
