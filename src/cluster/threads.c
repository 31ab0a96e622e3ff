#include "cluster/threads.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/numbers.h"

enum { BLAS_BUFFER_BYTES = 129 << 20 }; /* OpenBLAS maps this much for each calling thread */

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

static int blas_threads_wanted(void) {
    const char *variables[] = {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *text = getenv(variables[i]);
        const long count = text ? strtol(text, NULL, 10) : 0;
        if (count > 0)
            return (int)MIN(count, CPU_SETSIZE);
    }
    return 1;
}

/* MKL and BLIS read the environment at their first call, where their own variables outrank
 * OpenMP's. Sites often set those to all of a node's cores, which every rank would then take. */
static void settle_thread_variables(void) {
    const char *outranking[] = {"MKL_NUM_THREADS", "MKL_DOMAIN_NUM_THREADS", "BLIS_NUM_THREADS"};
    for (size_t i = 0; i < COUNT_OF(outranking); i++)
        (void)unsetenv(outranking[i]);
    if (!is_set("OMP_NUM_THREADS"))
        (void)setenv("OMP_NUM_THREADS", "1", 1);
}

/* OpenBLAS has read the environment before main, and its OpenMP build asks for the calling thread's
 * own setting at every call. */
void use_one_blas_thread(void) {
    settle_thread_variables();
    const char *setters[] = {"openblas_set_num_threads", "omp_set_num_threads"};
    for (size_t i = 0; i < COUNT_OF(setters); i++) {
        void (*set_threads)(int) = NULL;
        *(void **)&set_threads = dlsym(RTLD_DEFAULT, setters[i]);
        if (set_threads)
            set_threads(blas_threads_wanted());
    }
}

/* The option of `ulimit` that limits the address space, or NULL. */
static const char *address_limit(void) {
    struct rlimit all, data;
    if (getrlimit(RLIMIT_AS, &all) != 0 || getrlimit(RLIMIT_DATA, &data) != 0)
        return NULL;
    return data.rlim_cur < all.rlim_cur ? "-d" : all.rlim_cur != RLIM_INFINITY ? "-v" : NULL;
}

static bool check_address_space(size_t bytes, Error *error) {
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (trial != MAP_FAILED && munmap(trial, bytes) == 0) ||
           BAD_INPUT(error,
                     "ulimit %s is too low: marlik needs up to %zu MiB more address space to start",
                     address_limit(), bytes >> 20);
}

bool reserve_blas_buffers(int n_threads, size_t spare_bytes, Error *error) {
    if (!address_limit())
        return true;
    (void)mallopt(M_ARENA_MAX, 1); /* or malloc maps 64 MiB for each thread */
    void *(*take)(int) = NULL;
    void (*give_back)(void *) = NULL;
    *(void **)&take = dlsym(RTLD_DEFAULT, "blas_memory_alloc");
    *(void **)&give_back = dlsym(RTLD_DEFAULT, "blas_memory_free");
    static int n_mapped;
    const int n_buffers = take && give_back ? MIN(n_threads, RANK_BLAS_THREADS) : 0;
    const size_t bytes = (size_t)MAX(n_buffers - n_mapped, 0) * BLAS_BUFFER_BYTES + spare_bytes;
    TRY(bytes == 0 || check_address_space(bytes, error));
    n_mapped = MAX(n_mapped, n_buffers);
    void *buffers[RANK_BLAS_THREADS];
    for (int i = 0; i < n_buffers; i++)
        buffers[i] = take(0);
    for (int i = 0; i < n_buffers; i++)
        give_back(buffers[i]); /* it stays mapped */
    return true;
}

/* As it loads, before main, OpenBLAS starts a thread and maps a buffer for each core that it sees,
 * which hangs under a limit on address space. So the process has one core until its libraries have
 * loaded. */
static cpu_set_t all_cores;

static void before_libraries_load(int argc, char **argv, char **environment) {
    (void)argc, (void)argv;
    environ = environment;
    const int n_threads = blas_threads_wanted(), core = sched_getcpu();
    Error error;
    if (address_limit() && !check_address_space((size_t)n_threads * BLAS_BUFFER_BYTES, &error)) {
        (void)dprintf(STDERR_FILENO, "marlik: %s\n", error.message);
        _Exit((int)error.code);
    }
    if (n_threads > 1 || core < 0 || sched_getaffinity(0, sizeof all_cores, &all_cores) != 0)
        return;
    cpu_set_t one_core = {0};
    CPU_SET(core, &one_core);
    (void)sched_setaffinity(0, sizeof one_core, &one_core);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const load_hook)(int, char **, char **) = before_libraries_load;

__attribute__((constructor)) static void after_libraries_load(void) {
    if (CPU_COUNT(&all_cores) > 0)
        (void)sched_setaffinity(0, sizeof all_cores, &all_cores);
}

/* Ranks on one host need only shared memory. Left to itself, Open MPI first probes for every
 * network, and two of those libraries sleep for 0.1 s each as they load. */
static void use_shared_memory_only(bool is_alone) {
    if (is_set("OMPI_MCA_pml") || is_set("OMPI_MCA_mtl") || is_set("OMPI_MCA_btl"))
        return;
    (void)setenv("OMPI_MCA_pml", "ob1", 1);
    (void)setenv("OMPI_MCA_btl", is_alone ? "self" : "self,vader", 1);
}

static bool mpirun_uses_one_host(void) {
    const char *all = getenv("OMPI_COMM_WORLD_SIZE"), *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return all && here && strcmp(all, here) == 0;
}

void set_library_defaults(void) {
    use_one_blas_thread();
    const bool is_launched = is_set("PMIX_RANK") || is_set("PMI_RANK") || is_set("SLURM_STEP_ID");
    if (!is_launched || mpirun_uses_one_host())
        use_shared_memory_only(!is_launched);
    if (is_launched)
        return;
    /* A lone rank needs neither a daemon nor a session folder. All such jobs on a host would share
     * the folder, and one that ends would remove it from under one that is starting. */
    (void)setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    (void)setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
}
