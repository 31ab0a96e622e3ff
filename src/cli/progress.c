#include "cli/progress.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"

enum { BAR_CELLS = 24 };

#define ERASE_REST "\033[K"
/* On a narrow terminal, a bar that wrapped would take a new line at every update. */
#define UNWRAPPED(text) "\033[?7l" text "\033[?7h"
/* Open MPI 5 passes on only whole lines. */
#define END_LINE_AND_RETURN "\n\033[A"

#define BAR_SECONDS 0.1
#define FIRST_LOG_SECONDS 2.0
#define MAX_LOG_SECONDS 600.0

/* A launcher gives its ranks a pipe for standard error. If the parent is mpirun, what counts is
 * where its own goes. */
static bool is_on_terminal(void) {
    const char *type = getenv("TERM");
    if (type && strcmp(type, "dumb") == 0)
        return false;
    if (isatty(STDERR_FILENO))
        return true;
    char link[64], target[PATH_MAX] = "";
    (void)snprintf(link, sizeof link, "/proc/%ld/fd/2", (long)getppid());
    struct stat ours;
    return getenv("OMPI_COMM_WORLD_RANK") && fstat(STDERR_FILENO, &ours) == 0 &&
           S_ISFIFO(ours.st_mode) && readlink(link, target, sizeof target - 1) > 0 &&
           (strncmp(target, "/dev/pts/", 9) == 0 || strncmp(target, "/dev/tty", 8) == 0);
}

ProgressMeter progress_create(bool quiet) {
    return (ProgressMeter){.quiet = quiet, .on_terminal = is_on_terminal()};
}

/* The newline is for Open MPI 5, which passes on only whole lines. */
void progress_clear(ProgressMeter *progress) {
    if (progress->bar_is_shown)
        (void)fputs("\r" ERASE_REST "\n", stderr);
    progress->bar_is_shown = false;
}

void progress_begin(ProgressMeter *progress, double share) {
    progress->start = clock_now();
    progress->start_share = share;
    progress->next_report = progress->start + (progress->on_terminal ? 0 : FIRST_LOG_SECONDS);
}

bool progress_is_due(const ProgressMeter *progress) {
    return !progress->quiet && clock_now() >= progress->next_report;
}

static void describe_time_left(double seconds, char *text, size_t size) {
    if (seconds < 90)
        (void)snprintf(text, size, ", about %.0f s left", MAX(seconds, 1));
    else if (seconds < 90 * 60)
        (void)snprintf(text, size, ", about %.0f min left", seconds / 60);
    else
        (void)snprintf(text, size, ", about %.1f h left", seconds / 3600);
}

void progress_report(ProgressMeter *progress, double share) {
    const double now = clock_now(), elapsed = now - progress->start;
    const double gained = share - progress->start_share;
    const int percent = (int)(100 * share);
    char left[32] = "";
    if (gained > 1e-4)
        describe_time_left(elapsed * (1 - share) / gained, left, sizeof left);
    if (!progress->on_terminal) {
        progress_say(progress, "%d%% done after %.0f s%s", percent, elapsed, left);
        progress->next_report = now + MIN(MAX(elapsed / 2, FIRST_LOG_SECONDS), MAX_LOG_SECONDS);
        return;
    }
    char bar[BAR_CELLS + 1] = "";
    for (int cell = 0; cell < BAR_CELLS; cell++)
        bar[cell] = cell + 1 <= share * BAR_CELLS ? '#' : '.';
    (void)fprintf(stderr, UNWRAPPED("\r[%s] %3d%%%s" ERASE_REST) END_LINE_AND_RETURN, bar, percent,
                  left);
    progress->bar_is_shown = true;
    progress->next_report = now + BAR_SECONDS;
}
