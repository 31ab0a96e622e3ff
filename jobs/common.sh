# What the scripts that run a job share. They set `jobs` to this folder and source it.
# shellcheck shell=bash disable=SC2154

# shellcheck source=site.sh
source "$jobs/site.sh"
# shellcheck source=/dev/null
[[ -z ${MARLIK_SITE:-} ]] || source "$MARLIK_SITE"

STOPPED=75 # marlik's exit code when it has saved its work and can resume

refuse() {
    echo "marlik: $1" >&2
    exit 2
}

# Prints the calling script's opening comment.
usage() {
    sed -n '2,/^#$/s/^# \?//p; /^#   /s/^# //p' "$0" >&$(($1 == 0 ? 1 : 2))
    exit "$1"
}

# Loads the modules, and makes `program` a path.
prepare() {
    if ((${#modules[@]} > 0)); then
        set +u # module systems read variables that are not set
        module load "${modules[@]}" || refuse "cannot load the modules ${modules[*]}"
        set -u
    fi
    local place
    program=${program:-${MARLIK_PROGRAM:-}}
    for place in "$jobs/../build" "$jobs/../../../bin"; do
        [[ -n $program || ! -x $place/marlik ]] || program=$place/marlik
    done
    place=$(type -P "${program:-marlik}") ||
        refuse "cannot find ${program:-marlik}; build it, or set 'program' in $jobs/site.sh"
    program=$place
}

# Moves the options before the config into `own_options`, and the rest into `arguments`.
split_arguments() {
    own_options=()
    while [[ ${1:-} == -* ]]; do
        [[ $1 != -h && $1 != --help ]] || usage 0
        own_options+=("$1")
        shift
    done
    (($# > 0)) || usage 2
    [[ -f $1 ]] || refuse "there is no file '$1' (before it, write options as --name=value)"
    # shellcheck disable=SC2034
    arguments=("$@")
}

# Calls sbatch, with the site's options first so that the user's override them.
submit() {
    prepare # so that a wrong module or program shows now, and not after the wait in the queue
    exec sbatch ${account:+"--account=$account"} ${partition:+"--partition=$partition"} \
        "${sbatch_options[@]}" "$@"
}

# Waits for the process `pid` and sets `status`. A trap ends `wait` early, so each sets `interrupted`.
wait_through_traps() {
    interrupted=1
    while [[ -n $interrupted ]]; do
        interrupted='' status=0
        wait "$pid" || status=$?
    done
}

# Runs this mpirun command on this machine. On INT or TERM, Open MPI 5 would kill the ranks
# within a quarter of a second. So it gets a session of its own, and the first such signal as USR1.
run_here() {
    local pid status interrupted signal=USR1
    # Open MPI refuses root, counts cores where nproc counts hardware threads, and would bind every
    # job on the machine to the same first cores. Versions 4 and 5 have their own names for these.
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
    export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    export PRTE_MCA_hwloc_default_binding_policy=none
    trap 'interrupted=1; kill -$signal "${pid:-}" 2>/dev/null || true; signal=TERM' INT TERM HUP
    trap 'interrupted=1; kill -USR1 "${pid:-}" 2>/dev/null || true' USR1
    setsid "$@" <&0 &
    pid=$!
    wait_through_traps
    exit "$status"
}

# Inside a batch job: `marlik run` with these arguments, requeued if it stops before it is done.
run_and_requeue() {
    local pid status interrupted warned='' ended=''
    trap 'warned=1 interrupted=1; [[ -z ${pid:-} ]] || kill -USR1 "$pid" 2>/dev/null || true' USR1
    trap 'ended=1 interrupted=1' TERM # SLURM sends it to the ranks too; stay while they save
    prepare
    # mpirun starts one daemon a node through srun, which must not confine it to one task's CPUs.
    [[ ${launcher[0]##*/} == srun ]] || unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK
    # By default srun would wait for ever for the other ranks of one that has died.
    SLURM_WAIT=${SLURM_WAIT:-60} "${launcher[@]}" "$program" run "$@" &
    pid=$!
    wait_through_traps

    # A warning that comes before marlik has started kills the launcher or the ranks.
    [[ -z $warned || $status != $((128 + $(kill -l USR1))) ]] || status=$STOPPED
    [[ $status == "$STOPPED" && -z $ended ]] || exit "$status"
    local id=$SLURM_JOB_ID # for the last task of an array, that alone would mean the whole array
    [[ -z ${SLURM_ARRAY_TASK_ID:-} ]] || id=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
    # SLURM would also requeue a job that was cancelled a moment ago.
    if [[ $(squeue --noheader --jobs="$id" --format=%T || echo RUNNING) == RUNNING ]]; then
        echo "Requeueing job $id." >&2
        scontrol requeue "$id" || echo "marlik: cannot requeue; submit the job again to resume" >&2
    fi
    exit "$STOPPED"
}
