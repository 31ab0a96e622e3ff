/* What a run says on standard error while it works. */
#pragma once

#include <stdbool.h>

#include "cli/terminal.h"

typedef struct {
    bool quiet, on_terminal, bar_is_shown;
    double start, start_share; /* when computing began, and what was already done */
    double next_report;
} ProgressMeter;

ProgressMeter progress_create(bool quiet);

/* One line, which may quote the user's text. Only a warning is printed in a quiet run. */
#define progress_warn(progress, ...) (progress_clear(progress), terminal_say(stderr, __VA_ARGS__))
#define progress_say(progress, ...)                                                                \
    ((progress)->quiet ? (void)0 : progress_warn(progress, __VA_ARGS__))

/* `share` is the part of the job that is done, from 0 to 1. A terminal gets a bar, and a log a line
 * at growing intervals. */
void progress_begin(ProgressMeter *progress, double share);
bool progress_is_due(const ProgressMeter *progress);
void progress_report(ProgressMeter *progress, double share);

/* Wipes the bar, before anything else is printed. */
void progress_clear(ProgressMeter *progress);
