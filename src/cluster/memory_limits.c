/* The part of memory.h that needs no MPI. */
#include "cluster/memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/numbers.h"

#define NO_LIMIT INT64_MAX
enum { MEBIBYTE = 1 << 20, LINE_BYTES = 64 };

/* The positive number that the text starts with. Anything else, such as "max", sets no limit. */
static int64_t limit_in(const char *text) {
    const long long value = text ? strtoll(text, NULL, 10) : 0;
    return value > 0 ? value : NO_LIMIT;
}

static int64_t limit_times(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? NO_LIMIT : product;
}

/* mpirun starts one daemon a node with srun, and where that inherits --cpus-per-task, the ranks see
 * only the daemon's CPUs in SLURM_CPUS_ON_NODE. Each rank has at least one. */
static int64_t slurm_limit(int n_ranks) {
    const int64_t n_cpus = limit_in(getenv("SLURM_CPUS_ON_NODE"));
    const int64_t by_node = limit_in(getenv("SLURM_MEM_PER_NODE"));
    const int64_t by_cpu = limit_times(limit_in(getenv("SLURM_MEM_PER_CPU")), MAX(n_cpus, n_ranks));
    return limit_times(MIN(by_node, by_cpu), MEBIBYTE);
}

/* Empty if the file cannot be read. */
static const char *first_line(const char *path, char line[LINE_BYTES]) {
    FILE *file = fopen(path, "r");
    const bool read = file && fgets(line, LINE_BYTES, file);
    if (file)
        (void)fclose(file);
    return read ? line : "";
}

/* The least limit of `group` and its ancestors, of which a container may show only the root.
 * Overwrites `group`. */
static int64_t hierarchy_limit(const char *root, const char *mount, char *group, const char *name) {
    int64_t least = NO_LIMIT;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[PATH_MAX], line[LINE_BYTES];
        if (snprintf(path, sizeof path, "%s%s%s/%s", root, mount, group, name) < PATH_MAX) {
            const int64_t limit = limit_in(first_line(path, line));
            least = MIN(least, limit);
        }
    }
    return least;
}

/* A line of /proc/self/cgroup is ID:CONTROLLERS:PATH, with no controllers in version 2. */
static int64_t membership_limit(const char *root, char *line) {
    (void)strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n");
    if (!group)
        return NO_LIMIT;
    if (!*controllers)
        return hierarchy_limit(root, "/sys/fs/cgroup", group, "memory.max");
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "memory") == 0)
            return hierarchy_limit(root, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    return NO_LIMIT;
}

static int64_t cgroup_limit(const char *root) {
    char text[PATH_MAX];
    (void)snprintf(text, sizeof text, "%s/proc/self/cgroup", root);
    FILE *file = fopen(text, "r");
    if (!file)
        return NO_LIMIT;
    int64_t least = NO_LIMIT;
    while (fgets(text, sizeof text, file)) {
        const int64_t limit = membership_limit(root, text);
        least = MIN(least, limit);
    }
    (void)fclose(file);
    return least;
}

/* 90% of the total. Counting only free memory would make the plan vary from run to run. */
static int64_t physical_limit(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 10 * 9;
}

static int64_t room_under(int resource, int64_t pages_mapped) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= NO_LIMIT)
        return NO_LIMIT;
    return MAX((int64_t)limit.rlim_cur - pages_mapped * sysconf(_SC_PAGESIZE), 1);
}

static MemoryLimit node_limit(const char *root, int n_ranks) {
    const MemoryLimit limits[] = {{slurm_limit(n_ranks), .source = "the SLURM allocation"},
                                  {cgroup_limit(root), .source = "the cgroup limit"},
                                  {physical_limit(), .source = "this machine's memory"}};
    MemoryLimit least = limits[0];
    for (size_t i = 1; i < COUNT_OF(limits); i++)
        if (limits[i].bytes < least.bytes)
            least = limits[i];
    return least;
}

MemoryLimit memory_of_node(const char *root) {
    return node_limit(root, 1);
}

MemoryLimit memory_of_process(void) {
    long long all = 0, data = 0; /* pages */
    char line[LINE_BYTES];
    // NOLINTNEXTLINE(cert-err34-c): the kernel writes them
    (void)sscanf(first_line("/proc/self/statm", line), "%lld %*s %*s %*s %*s %lld", &all, &data);
    const MemoryLimit limits[] = {
        {room_under(RLIMIT_AS, all), true, "the room under ulimit -v"},
        {room_under(RLIMIT_DATA, data), true, "the room under ulimit -d"}};
    return limits[limits[1].bytes < limits[0].bytes];
}

bool memory_has_huge_pages(const char *root) {
    char path[PATH_MAX], line[LINE_BYTES];
    (void)snprintf(path, sizeof path, "%s/sys/kernel/mm/transparent_hugepage/enabled", root);
    return strstr(first_line(path, line), "[always]") != NULL;
}

MemoryLimit memory_of_rank(const Resources *resources, int ranks_on_node, int64_t common_bytes) {
    if (resources->memory > 0)
        return (MemoryLimit){resources->memory, .source = "resources.memory"};
    MemoryLimit limit = node_limit("", ranks_on_node);
    common_bytes = MIN(common_bytes, limit.bytes);
    limit.bytes = common_bytes + (limit.bytes - common_bytes) / ranks_on_node;
    const MemoryLimit own = memory_of_process(); /* in which the common bytes are mapped already */
    return own.bytes < limit.bytes - common_bytes
               ? (MemoryLimit){common_bytes + own.bytes, true, own.source}
               : limit;
}
