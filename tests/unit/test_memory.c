/* The memory limit of a node, from made-up /proc and /sys trees and SLURM's variables. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "check.h"
#include "cluster/memory.h"

enum { MEBIBYTE = 1 << 20 };

static void put_file(const char *root, const char *name, const char *text) {
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path + strlen(root), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static int make_root(void **state) {
    unsetenv("SLURM_MEM_PER_NODE");
    unsetenv("SLURM_MEM_PER_CPU");
    unsetenv("SLURM_CPUS_ON_NODE");
    *state = strdup("memory-XXXXXX");
    return *state && mkdtemp(*state) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int remove_root(void **state) {
    const int result = nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

static void version_2_takes_the_least_of_the_ancestors(void **state) {
    put_file(*state, "proc/self/cgroup", "0::/slurm/job_7/step_0\n");
    put_file(*state, "sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
    put_file(*state, "sys/fs/cgroup/slurm/job_7/memory.max", "7000000\n");
    put_file(*state, "sys/fs/cgroup/slurm/memory.max", "9000000\n");
    put_file(*state, "sys/fs/cgroup/slurm/job_8/memory.max", "1000\n");
    assert_int_equal(memory_of_node(*state).bytes, 7000000);
    assert_string_equal(memory_of_node(*state).source, "the cgroup limit");
}

static void version_1_in_a_container_has_only_the_mount_point(void **state) {
    put_file(*state, "proc/self/cgroup", "5:cpu:/other\n4:hugetlb,memory:/docker/ab:c\n0::/\n");
    put_file(*state, "sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1000\n");
    put_file(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "5000000\n");
    assert_int_equal(memory_of_node(*state).bytes, 5000000);
}

static void with_no_limit_the_machine_is_the_limit(void **state) {
    put_file(*state, "proc/self/cgroup", "4:memory:/\n");
    put_file(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    setenv("SLURM_MEM_PER_NODE", "0", 1); /* --mem=0 asks for all of it */
    assert_string_equal(memory_of_node(*state).source, "this machine's memory");
    assert_in_range(memory_of_node(*state).bytes, 100 * MEBIBYTE, INT64_C(1) << 50);
}

static void slurm_gives_memory_by_cpu_or_by_node(void **state) {
    setenv("SLURM_MEM_PER_CPU", "10", 1);
    setenv("SLURM_CPUS_ON_NODE", "6", 1);
    assert_int_equal(memory_of_node(*state).bytes, 60 * MEBIBYTE);
    assert_int_equal(memory_of_rank(&(Resources){0}, 3, 0).bytes, 20 * MEBIBYTE);
    setenv("SLURM_CPUS_ON_NODE", "1", 1); /* of the daemon that mpirun started */
    assert_int_equal(memory_of_rank(&(Resources){0}, 3, 0).bytes, 10 * MEBIBYTE);
    unsetenv("SLURM_MEM_PER_CPU");
    setenv("SLURM_MEM_PER_NODE", "48", 1);
    assert_int_equal(memory_of_rank(&(Resources){0}, 4, 0).bytes, 12 * MEBIBYTE);
    assert_int_equal(memory_of_rank(&(Resources){0}, 4, 40 * MEBIBYTE).bytes, 42 * MEBIBYTE);
    assert_int_equal(memory_of_rank(&(Resources){.memory = 999}, 4, 0).bytes, 999);
}

static void huge_pages_count_only_if_they_are_always_used(void **state) {
    assert_false(memory_has_huge_pages(*state));
    put_file(*state, "sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n");
    assert_false(memory_has_huge_pages(*state));
    put_file(*state, "sys/kernel/mm/transparent_hugepage/enabled", "[always] madvise never\n");
    assert_true(memory_has_huge_pages(*state));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(version_2_takes_the_least_of_the_ancestors),
        TEST(version_1_in_a_container_has_only_the_mount_point),
        TEST(with_no_limit_the_machine_is_the_limit),
        TEST(slurm_gives_memory_by_cpu_or_by_node),
        TEST(huge_pages_count_only_if_they_are_always_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
