#include "io/checkpoint/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define BEAT_SECONDS 1 /* between touches of the file */
#define POLL_SECONDS 0.02
#define LINGER_SECONDS 3.0 /* the ranks of a killed mpirun outlive it by a second or two */
#define CLOCK_SKEW_SECONDS 600.0

enum { TEXT_BYTES = 256, WORD_BYTES = 80, READ_ATTEMPTS = 8 /* over 2.5 s */ };

/* The file holds one line: machine, process id, its start time, and host name. */
struct Claim {
    const char *output;
    char path[PATH_MAX];
    char machine[WORD_BYTES], text[TEXT_BYTES];
    double lease;
    int file;
    pthread_t heartbeat;
    sem_t released;
};

typedef struct {
    char text[TEXT_BYTES];
    struct timespec touched;
} FileState;

/* False, with errno set, if the file cannot be read. Opening it anew defeats NFS's caches. */
static bool read_state(const char *path, FileState *state) {
    *state = (FileState){0};
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    TRY(file >= 0);
    struct stat status;
    const bool ok = fstat(file, &status) == 0 && read(file, state->text, TEXT_BYTES - 1) >= 0;
    if (ok)
        state->touched = status.st_mtim;
    const int number = errno;
    (void)close(file);
    errno = number;
    return ok;
}

static bool is_gone(int number) {
    return number == ENOENT || number == ENOTDIR;
}

/* The same, but an error that may pass, as on a shared file system, is tried again for a while. */
static bool read_state_patiently(const char *path, FileState *state) {
    for (int attempt = 1; !read_state(path, state); attempt++) {
        if (is_gone(errno) || attempt == READ_ATTEMPTS)
            return false;
        clock_sleep(POLL_SECONDS * (1 << attempt) / 2);
    }
    return true;
}

static bool cannot_read(const char *path, int number, Error *error) {
    error_set(error, number == EIO || number == ESTALE ? EXIT_FAILED : EXIT_BAD_INPUT,
              "cannot read the claim %s: %s", path, strerror(number));
    return false;
}

/* Sets *holds to whether the file is there with this text. */
static bool compare_text(const char *path, const char *text, bool *holds, Error *error) {
    FileState now;
    const bool is_read = read_state_patiently(path, &now);
    *holds = is_read && strcmp(now.text, text) == 0;
    return is_read || is_gone(errno) || cannot_read(path, errno, error);
}

/* Tells a process from a later one with its id. Empty for a zombie, and "?" if it is hidden. */
static void start_time_of(long pid, char start[WORD_BYTES]) {
    char path[64], line[1024] = "", state = '?';
    (void)snprintf(path, sizeof path, "/proc/%ld/stat", pid);
    FILE *file = fopen(path, "re");
    const char *name_end = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (!name_end || sscanf(name_end,
                            ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s "
                            "%*s %*s %79s",
                            &state, start) != 2)
        (void)snprintf(start, WORD_BYTES, "?");
    if (state == 'Z')
        start[0] = '\0';
    if (file)
        (void)fclose(file);
}

/* Process ids mean the same within one boot of a kernel and one namespace. */
static void describe_self(Claim *claim) {
    FileState boot;
    struct stat pids;
    if (read_state("/proc/sys/kernel/random/boot_id", &boot) &&
        stat("/proc/self/ns/pid", &pids) == 0)
        (void)snprintf(claim->machine, WORD_BYTES, "%.36s/%lu", boot.text,
                       (unsigned long)pids.st_ino);
    char start[WORD_BYTES], host[HOST_NAME_MAX + 1] = "";
    start_time_of(getpid(), start);
    (void)gethostname(host, HOST_NAME_MAX);
    (void)snprintf(claim->text, TEXT_BYTES, "%s %ld %s %s\n",
                   *claim->machine ? claim->machine : "unknown", (long)getpid(), start, host);
}

typedef struct {
    char machine[WORD_BYTES], pid[WORD_BYTES], start[WORD_BYTES], host[WORD_BYTES];
} Holder;

static bool is_running(const Holder *holder) {
    const long pid = strtol(holder->pid, NULL, 10);
    TRY(pid > 0 && (kill((pid_t)pid, 0) == 0 || errno != ESRCH));
    char start[WORD_BYTES];
    start_time_of(pid, start);
    return strcmp(start, holder->start) == 0 || strcmp(start, "?") == 0;
}

/* Returns once the holder is dead or the file has changed hands, and fails if it stays alive. */
static bool wait_for_holder(const Claim *claim, const char *path, const FileState *first,
                            Error *error) {
    Holder holder = {.pid = "?", .host = "?"};
    const bool is_here = sscanf(first->text, "%79s %79s %79s %79s", holder.machine, holder.pid,
                                holder.start, holder.host) == 4 &&
                         strcmp(holder.machine, claim->machine) == 0;
    if (!is_here && difftime(time(NULL), first->touched.tv_sec) > claim->lease + CLOCK_SKEW_SECONDS)
        return true;
    const double start = clock_now();
    FileState last = *first;
    for (double last_beat = start;; clock_sleep(POLL_SECONDS)) {
        FileState now;
        if (!read_state_patiently(path, &now))
            return is_gone(errno) || cannot_read(path, errno, error);
        if (strcmp(now.text, first->text) != 0)
            return true;
        const bool beat = memcmp(&now.touched, &last.touched, sizeof now.touched) != 0;
        last = now;
        last_beat = beat ? clock_now() : last_beat;
        if (is_here ? !is_running(&holder) : clock_now() - last_beat > claim->lease)
            return true;
        if ((is_here || beat) && clock_now() - start > LINGER_SECONDS)
            return BAD_INPUT(error,
                             "another job is writing %s (process %s on %s); wait for it, or "
                             "choose another output with -o",
                             claim->output, holder.pid, holder.host);
    }
}

static bool cannot_write(const Claim *claim, int number, Error *error) {
    const bool is_fault = number == ENOSPC || number == EDQUOT || number == EFBIG || number == EIO;
    error_set(error, is_fault ? EXIT_FAILED : EXIT_BAD_INPUT, "cannot write %s: %s", claim->output,
              strerror(number));
    return false;
}

static bool write_holder(Claim *claim, const char *path, Error *error) {
    /* Other hosts see nothing of the text until it is flushed, which closing a copy does. */
    if (dprintf(claim->file, "%s", claim->text) > 0 && close(dup(claim->file)) == 0)
        return true;
    const int number = errno;
    (void)close(claim->file);
    (void)unlink(path);
    return cannot_write(claim, number, error);
}

/* Of several jobs that find a dead holder, only the one that claims PATH~ may replace it. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each job that died while replacing another
static bool take(Claim *claim, const char *path, Error *error) {
    char takeover[PATH_MAX];
    if (snprintf(takeover, sizeof takeover, "%s~", path) >= (int)sizeof takeover)
        return cannot_write(claim, ENAMETOOLONG, error);
    for (;;) {
        claim->file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (claim->file >= 0)
            return write_holder(claim, path, error);
        if (errno != EEXIST)
            return cannot_write(claim, errno, error);
        FileState holder;
        if (!read_state_patiently(path, &holder)) {
            if (is_gone(errno))
                continue;
            return cannot_read(path, errno, error);
        }
        TRY(wait_for_holder(claim, path, &holder, error));
        TRY(take(claim, takeover, error));
        bool is_dead = false;
        const bool is_known = compare_text(path, holder.text, &is_dead, error);
        if (is_dead && rename(takeover, path) == 0)
            return true;
        const int number = errno;
        (void)close(claim->file);
        (void)unlink(takeover);
        TRY(is_known);
        if (is_dead)
            return cannot_write(claim, number, error);
    }
}

static void *keep_touching(void *argument) {
    Claim *claim = argument;
    for (;;) {
        struct timespec next = {0};
        (void)clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec += BEAT_SECONDS;
        if (sem_timedwait(&claim->released, &next) == 0)
            return NULL;
        (void)futimens(claim->file, NULL); /* if this keeps failing, claim_check sees the result */
    }
}

bool claim_take(const char *output, double lease, Claim **taken, Error *error) {
    Claim *claim = calloc(1, sizeof *claim);
    if (!claim)
        return succeeded(MARLIK_NO_MEMORY, error);
    claim->output = output;
    claim->lease = lease;
    (void)snprintf(claim->path, sizeof claim->path, "%s.claim", output);
    (void)sem_init(&claim->released, 0, 0);
    describe_self(claim);
    if (take(claim, claim->path, error)) {
        const int code = pthread_create(&claim->heartbeat, NULL, keep_touching, claim);
        if (code == 0) {
            *taken = claim;
            return true;
        }
        error_set(error, EXIT_FAILED, "cannot start a thread: %s", strerror(code));
        (void)close(claim->file);
        (void)unlink(claim->path);
    }
    free(claim);
    return false;
}

bool claim_check(const Claim *claim, Error *error) {
    bool holds = false;
    TRY(compare_text(claim->path, claim->text, &holds, error));
    return holds || FAILED(error, "this job no longer holds %s, so it leaves %s alone", claim->path,
                           claim->output);
}

void claim_release(Claim *claim) {
    if (!claim)
        return;
    (void)sem_post(&claim->released);
    pthread_join(claim->heartbeat, NULL);
    (void)close(claim->file);
    Error ignored;
    if (claim_check(claim, &ignored))
        (void)unlink(claim->path);
    free(claim);
}
