#include "cluster/world.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "cluster/message.h"
#include "cluster/threads.h"

/* Time for the first task to print its message, since a launcher may kill it as soon as another
 * task has failed. */
#define FIRST_TASK_SECONDS 2.0

#define ADVICE "use that MPI's mpirun, or srun with an --mpi option that it supports"

typedef struct {
    const char *name;
    const char *mark, *size, *rank; /* the variables that it sets */
} Launcher;

/* An mpirun may run inside a step of srun, so the first whose mark is set started this process. */
static const Launcher launchers[] = {
    {"Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"the mpiexec of MPICH or Intel MPI", "MPI_LOCALNRANKS", "PMI_SIZE", "PMI_RANK"},
    {"srun --pty", "SLURM_PTY_PORT", "", ""}, /* only one of its tasks runs the user's shell */
    {"srun", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
    {"a PMI launcher", "PMI_SIZE", "PMI_SIZE", "PMI_RANK"},
};

static const Launcher *find_launcher(void) {
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (getenv(launchers[i].mark))
            return &launchers[i];
    return NULL;
}

static long number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* An srun inside the shell of `srun --pty` inherits its mark. But of all tasks, only the one with
 * the terminal leads a session. */
static void settle_mark_of_shell(void) {
    const pid_t task = (pid_t)number_in("SLURM_TASK_PID");
    if (task > 0 && getsid(task) != task)
        (void)unsetenv("SLURM_PTY_PORT");
    /* Open MPI refuses to start in a step that offers it no PMI. */
    if (getenv("SLURM_PTY_PORT") && !getenv("PMIX_RANK") && !getenv("PMI_RANK"))
        (void)unsetenv("SLURM_STEP_ID");
}

static void name_library(char *name, size_t size) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_CHECK(MPI_Get_library_version(text, &length));
    for (char *tab; (tab = strchr(text, '\t'));)
        *tab = ' ';
    (void)snprintf(name, size, "%.*s", (int)strcspn(text, ",\n"), text);
}

/* Only ScaLAPACK groups need MPI_THREAD_MULTIPLE, but the level is fixed before the job is read.
 * Open MPI passes over a UCX that was built without it, so a site may choose to do without. */
static int thread_level_wanted(void) {
    const char *groups = getenv("MARLIK_GROUPS");
    return groups && strcmp(groups, "no") == 0 ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE;
}

/* Set while MPI starts, since under a launcher that it cannot talk to it may exit by itself. */
static Error start_failure;

static void report_start_failure(void) {
    if (start_failure.code != EXIT_DONE)
        (void)fprintf(stderr, "marlik: %s\n", start_failure.message);
}

World world_start(void) {
    World world = {0};
    settle_mark_of_shell();
    set_library_defaults();
    name_library(world.library, sizeof world.library);
    const Launcher *launcher = find_launcher();
    if (launcher && number_in(launcher->rank) == 0 && atexit(report_start_failure) == 0)
        error_set(&start_failure, EXIT_FAILED, "marlik's MPI (%s) did not start under %s; " ADVICE,
                  world.library, launcher->name);
    int level = MPI_THREAD_SINGLE;
    MPI_CHECK(MPI_Init_thread(NULL, NULL, thread_level_wanted(), &level));
    start_failure.code = EXIT_DONE;
    message_catch_errors();
    world.rank = message_rank(MPI_COMM_WORLD);
    world.n_ranks = message_n_ranks(MPI_COMM_WORLD);
    world.threads_may_communicate = level == MPI_THREAD_MULTIPLE;
    return world;
}

bool world_check_launcher(World *world, Error *error) {
    const Launcher *launcher = find_launcher();
    if (!launcher || world->n_ranks > 1 || number_in(launcher->size) <= 1)
        return true;
    world->rank = (int)number_in(launcher->rank);
    if (world->rank > 0)
        clock_sleep(FIRST_TASK_SECONDS);
    return BAD_INPUT(
        error, "%s started %ld tasks, but marlik's MPI (%s) sees each as a job of its own; " ADVICE,
        launcher->name, number_in(launcher->size), world->library);
}

void world_finish(void) {
    MPI_CHECK(MPI_Finalize());
}

bool world_agree(bool ok, Error *error) {
    return message_agree(ok, MPI_COMM_WORLD, error);
}

void world_broadcast(void *bytes, int64_t length) {
    message_broadcast(bytes, length, 0, MPI_COMM_WORLD);
}
