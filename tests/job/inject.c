/* Preloaded into marlik by the job tests, to make things happen at exact moments.
 *
 *   INJECT=ACTION:MOMENT  the action is a signal's number, `stall` or `no_memory`; the moment is
 *                         `start`, `rename` (the end of the final write), `second_rename` (of a
 *                         second file), `replaced` (the removal of the old rows), `unlink` (of the
 *                         checkpoint) or a task's number, from 1
 *   INJECT_RANK           only on this rank
 *   INJECT_TASK_MS        every task takes this much longer
 *   INJECT_CLAIM_ERRORS   so many readings of the claim fail with EIO
 *   INJECT_OTHER_PLAN     rank 1 believes that there is far more memory than the others do
 *   INJECT_NO_LOCKS       file locks fail, as on many cluster file systems
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
#pragma GCC visibility push(default)

static bool out_of_memory;

static bool is_computing(void) {
    char name[16] = "";
    return prctl(PR_GET_NAME, name) == 0 && strcmp(name, "marlik-compute") == 0;
}

static const char *own_rank(void) {
    const char *pmix = getenv("PMIX_RANK"), *pmi = getenv("PMI_RANK");
    return pmix ? pmix : pmi ? pmi : "0";
}

static void reach(const char *moment) {
    const char *plan = getenv("INJECT"), *only = getenv("INJECT_RANK");
    if (!plan || strcmp(strchr(plan, ':') + 1, moment) != 0 ||
        strcmp(program_invocation_short_name, "marlik") != 0 ||
        (only && strcmp(only, own_rank()) != 0))
        return;
    if (strncmp(plan, "stall", 5) == 0) {
        (void)fclose(fopen("stalled", "w"));
        for (;;)
            pause();
    }
    if (strncmp(plan, "no_memory", 9) == 0)
        out_of_memory = true;
    else
        (void)raise((int)strtol(plan, NULL, 10));
}

/* The compute thread reads the clock once before each task and once after it. */
int clock_gettime(clockid_t clock, struct timespec *now) {
    static long n_readings;
    const int code = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_MONOTONIC && is_computing() && n_readings++ % 2 == 0) {
        char moment[32];
        (void)snprintf(moment, sizeof moment, "%ld", n_readings / 2 + 1);
        reach(moment);
        const char *delay = getenv("INJECT_TASK_MS");
        if (delay)
            (void)usleep(1000 * strtol(delay, NULL, 10));
    }
    return code;
}

void *calloc(size_t count, size_t size) {
    void *(*volatile allocate)(size_t) = malloc; /* or the compiler makes this a call to calloc */
    void *bytes = out_of_memory && is_computing() ? NULL : allocate(count * size);
    return bytes ? memset(bytes, 0, count * size) : NULL;
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided);
int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    int (*real)(int *, char ***, int, int *) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "MPI_Init_thread");
    reach("start");
    return real(argc, argv, required, provided);
}

int rename(const char *from, const char *to) {
    static int n_renamed;
    if (strstr(from, ".h5.tmp"))
        reach(n_renamed++ ? "second_rename" : "rename");
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlink(const char *path) {
    if (strstr(path, ".checkpoint"))
        reach("unlink");
    if (strstr(path, ".replaced"))
        reach("replaced");
    return unlinkat(AT_FDCWD, path, 0);
}

int open(const char *path, int flags, ...) {
    static long n_failed;
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    const char *count = getenv("INJECT_CLAIM_ERRORS");
    if (count && strstr(path, ".claim") && !(flags & O_CREAT) &&
        n_failed++ < strtol(count, NULL, 10)) {
        errno = EIO;
        return -1;
    }
    return openat(AT_FDCWD, path, flags, mode);
}

/* The first reduction of two numbers is that of the memory limits. Handles are passed as words. */
int MPI_Allreduce(const void *from, void *to, int count, void *type, void *operation, void *comm);
int MPI_Allreduce(const void *from, void *to, int count, void *type, void *operation, void *comm) {
    int (*real)(const void *, void *, int, void *, void *, void *) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "MPI_Allreduce");
    const int code = real(from, to, count, type, operation, comm);
    if (count == 2 && getenv("INJECT_OTHER_PLAN") && strcmp(own_rank(), "1") == 0)
        *(int64_t *)to *= 100;
    return code;
}

static int no_locks(void) {
    errno = ENOLCK;
    return -1;
}

int flock(int file, int operation) {
    return getenv("INJECT_NO_LOCKS") ? no_locks() : (int)syscall(SYS_flock, file, operation);
}

int fcntl(int file, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    const bool locks = command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK;
    return locks && getenv("INJECT_NO_LOCKS") ? no_locks()
                                              : (int)syscall(SYS_fcntl, file, command, argument);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
