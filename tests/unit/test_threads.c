#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "cluster/threads.h"

static int forget_settings(void **state) {
    (void)state;
    return clearenv();
}

static void set(const char *variable, const char *value) {
    assert_int_equal(setenv(variable, value, 1), 0);
}

static void one_blas_thread_unless_more_are_asked_for(void **state) {
    assert_close(cblas_dasum(1, &(double){-2}, 1), 2, 0); /* so that the BLAS is linked */
    void (*set_threads)(int) = NULL;
    int (*get_threads)(void) = NULL;
    *(void **)&set_threads = dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
    *(void **)&get_threads = dlsym(RTLD_DEFAULT, "openblas_get_num_threads");
    if (!set_threads || !get_threads) {
        skip();
        return;
    }
    const char *requests[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", NULL};
    for (int i = 0; i < 3; i++) {
        assert_int_equal(forget_settings(state), 0);
        if (requests[i])
            set(requests[i], "2");
        set_threads(2);
        const int before = get_threads(); /* 1 in a serial build */
        set_library_defaults();
        assert_int_equal(get_threads(), requests[i] ? before : 1);
    }
}

static void no_variable_of_mkl_or_blis_outranks_that_of_openmp(void **state) {
    (void)state;
    const char *variables[] = {"MKL_NUM_THREADS", "MKL_DOMAIN_NUM_THREADS", "BLIS_NUM_THREADS"};
    for (int i = 0; i < 3; i++)
        set(variables[i], "64");
    use_one_blas_thread();
    for (int i = 0; i < 3; i++)
        assert_null(getenv(variables[i]));
    assert_string_equal(getenv("OMP_NUM_THREADS"), "1");
}

static void *count_openmp_threads(void *count) {
    int (*get_threads)(void) = NULL;
    *(void **)&get_threads = dlsym(RTLD_DEFAULT, "omp_get_max_threads");
    use_one_blas_thread();
    *(int *)count = get_threads ? get_threads() : 0;
    return NULL;
}

static void an_openmp_blas_has_one_thread_on_the_compute_thread_too(void **state) {
    (void)state;
    pthread_t thread;
    int count = 0;
    assert_int_equal(pthread_create(&thread, NULL, count_openmp_threads, &count), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    if (count == 0)
        skip();
    assert_int_equal(count, 1);
}

static void the_process_has_all_its_cores_once_it_has_loaded(void **state) {
    (void)state;
    cpu_set_t own, parents;
    assert_int_equal(sched_getaffinity(0, sizeof own, &own), 0);
    assert_int_equal(sched_getaffinity(getppid(), sizeof parents, &parents), 0);
    assert_true(CPU_EQUAL(&own, &parents));
}

static void launch(const char *n_here) {
    set("PMIX_RANK", "0");
    set("OMPI_COMM_WORLD_SIZE", "4");
    set("OMPI_COMM_WORLD_LOCAL_SIZE", n_here);
    set_library_defaults();
}

static void only_a_job_on_one_host_gives_up_the_network(void **state) {
    (void)state;
    launch("2");
    assert_null(getenv("OMPI_MCA_btl"));
    assert_null(getenv("OMPI_MCA_pml"));
    launch("4");
    assert_non_null(getenv("OMPI_MCA_btl"));
}

static void a_chosen_transport_stays(void **state) {
    (void)state;
    set("OMPI_MCA_mtl", "psm2");
    launch("4");
    assert_null(getenv("OMPI_MCA_btl"));
    assert_null(getenv("OMPI_MCA_pml"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_blas_thread_unless_more_are_asked_for),
        cmocka_unit_test_setup(an_openmp_blas_has_one_thread_on_the_compute_thread_too,
                               forget_settings),
        cmocka_unit_test_setup(no_variable_of_mkl_or_blis_outranks_that_of_openmp, forget_settings),
        cmocka_unit_test(the_process_has_all_its_cores_once_it_has_loaded),
        cmocka_unit_test_setup(only_a_job_on_one_host_gives_up_the_network, forget_settings),
        cmocka_unit_test_setup(a_chosen_transport_stays, forget_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
