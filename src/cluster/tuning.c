#include "cluster/tuning.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

/* OpenBLAS has read the environment before main; MKL and BLIS read it at their first call, and
 * prefer their own variables to this one. */
void use_one_blas_thread(void) {
    if (is_set("OMP_NUM_THREADS"))
        return;
    (void)setenv("OMP_NUM_THREADS", "1", 1);
    if (is_set("OPENBLAS_NUM_THREADS") || is_set("GOTO_NUM_THREADS"))
        return;
    void (*set_threads)(int) = NULL;
    *(void **)&set_threads = dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
    if (set_threads)
        set_threads(1);
}

/* Ranks on one host need only shared memory. Left to itself, Open MPI first probes for every
 * network, and two of those libraries sleep for 0.1 s each as they load. */
static void use_shared_memory_only(void) {
    if (is_set("OMPI_MCA_pml") || is_set("OMPI_MCA_mtl") || is_set("OMPI_MCA_btl"))
        return;
    (void)setenv("OMPI_MCA_pml", "ob1", 1);
    (void)setenv("OMPI_MCA_btl", "self,vader", 1);
}

static bool mpirun_uses_one_host(void) {
    const char *all = getenv("OMPI_COMM_WORLD_SIZE"), *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return all && here && strcmp(all, here) == 0;
}

void tune_process(void) {
    use_one_blas_thread();
    const bool is_launched = is_set("PMIX_RANK") || is_set("PMI_RANK") || is_set("SLURM_STEP_ID");
    if (!is_launched || mpirun_uses_one_host())
        use_shared_memory_only();
    if (is_launched)
        return;
    /* A lone rank needs neither a daemon nor a session folder. All such jobs on a host would share
     * the folder, and one that ends would remove it from under one that is starting. */
    (void)setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    (void)setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
}
