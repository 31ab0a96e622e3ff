#include "cluster/tuning.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/numbers.h"

enum { SETTING_BYTES = 256, EARLY_DESCRIPTORS = 128 };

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

static bool has_psm_device(void) {
    glob_t found;
    const bool none = glob("/dev/{hfi1,ipath}*", GLOB_BRACE, NULL, &found) == GLOB_NOMATCH;
    globfree(&found);
    return !none;
}

/* Leaves `value` alone if the file does not set `mtl`. */
static void read_mtl_setting(const char *folder, const char *name, char value[SETTING_BYTES]) {
    char path[PATH_MAX], line[SETTING_BYTES];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    while (fgets(line, sizeof line, file))
        (void)sscanf(line, " mtl = %255[^#\r\n]", value);
    (void)fclose(file);
}

/* Open MPI loads the two PSM libraries to ask whether their hardware is there, and each sleeps for
 * 0.1 s as it loads. On a node with no such device, add them to the transports that Open MPI's own
 * files leave out. Any other choice of transport, or of those files, is left as it is. */
static void skip_absent_transports(void) {
    static const char *const choices[] = {"OMPI_MCA_mtl",
                                          "OMPI_MCA_mca_base_param_files",
                                          "OMPI_MCA_mca_param_files",
                                          "OMPI_MCA_mca_base_param_file_prefix",
                                          "OMPI_MCA_mca_base_envar_file_prefix",
                                          "OPAL_PREFIX",
                                          "OPAL_SYSCONFDIR"};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (getenv(choices[i]))
            return;
    char setting[SETTING_BYTES] = "", enforced[SETTING_BYTES] = "", extended[2 * SETTING_BYTES];
    read_mtl_setting(MARLIK_MCA_FOLDER, "openmpi-mca-params-override.conf", enforced);
    read_mtl_setting(MARLIK_MCA_FOLDER, "openmpi-mca-params.conf", setting);
    const char *home = getenv("HOME");
    if (home)
        read_mtl_setting(home, ".openmpi/mca-params.conf", setting);
    if (*enforced || *setting != '^' || strpbrk(setting, " \t") || has_psm_device())
        return;
    (void)snprintf(extended, sizeof extended, "%s,psm,psm2", setting);
    (void)setenv("OMPI_MCA_mtl", extended, 0);
}

void tune_process(void) {
    use_one_blas_thread();
    skip_absent_transports();
    /* With no launcher, Open MPI would start a daemon that only MPI_Comm_spawn needs. */
    (void)setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    /* Without it, all such jobs on a host share one session folder, and one that ends removes it
     * from under one that is starting. A lone rank needs none. */
    if (!is_set("PMIX_RANK") && !is_set("PMI_RANK") && !is_set("SLURM_STEP_ID"))
        (void)setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
}

/* PMIx talks to the launcher over loopback TCP with Nagle's algorithm on, so that MPI_Finalize
 * spends 40 ms waiting for a delayed acknowledgement. */
void tune_launcher_link(void) {
    const char *address = getenv("PMIX_SERVER_URI21"); /* "NAME;tcp4://127.0.0.1:PORT" */
    const char *colon = address ? strrchr(address, ':') : NULL;
    for (int file = 0; colon && file < EARLY_DESCRIPTORS; file++) {
        struct sockaddr_in peer = {0};
        socklen_t size = sizeof peer;
        if (getpeername(file, (struct sockaddr *)&peer, &size) == 0 && peer.sin_family == AF_INET &&
            ntohs(peer.sin_port) == strtol(colon + 1, NULL, 10))
            (void)setsockopt(file, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
}
