/* The outputs of finished tasks, in a log that only grows. docs/checkpoints.md gives the format. */
#pragma once

#include "io/checkpoint/claim.h"
#include "stage/task.h"

enum { CHECKPOINT_FORMAT_VERSION = 1, IDENTITY_DIGITS = 32 };

typedef struct {
    char hex[IDENTITY_DIGITS + 1];
} Identity;

typedef enum {
    CHECKPOINT_ABSENT,
    CHECKPOINT_OURS,
    CHECKPOINT_OTHER_JOB,
    CHECKPOINT_OTHER_FORMAT,
    CHECKPOINT_UNREADABLE, /* damaged at its start, or no checkpoint at all */
} CheckpointKind;

/* What is at `path`. *grouped_from is its last run's Plan.grouped_from if ours, else -1. */
bool checkpoint_inspect(const char *path, const Identity *identity, CheckpointKind *kind,
                        int *grouped_from, Error *error);

typedef struct {
    Task task;
    uint64_t layout; /* the writer's fingerprint of what the task's values mean */
    Payload output;
} Record;

/* The first record of a checkpoint that is ours, if it is whole. The caller owns its output. */
bool checkpoint_peek(const char *path, Record *record, bool *found, Error *error);

typedef struct Checkpoint Checkpoint;

/* For a path that is absent or ours. No file is made before there is something to write, and
 * nothing is written without the claim. */
bool checkpoint_open(const char *path, const Identity *identity, int grouped_from,
                     const Claim *claim, Checkpoint **checkpoint, Error *error);

/* Drops what has not been saved. */
void checkpoint_close(Checkpoint *checkpoint);

/* The next record, whose output the caller then owns. Read until none is found before adding any.
 * That cuts the file at the first record that is not whole, and *lost_bytes says how much went. */
bool checkpoint_read(Checkpoint *checkpoint, Record *record, bool *found, int64_t *lost_bytes,
                     Error *error);

/* Holds a few megabytes back, and writes the rest without waiting for the disk. */
bool checkpoint_add(Checkpoint *checkpoint, const Record *record, Error *error);

/* Writes all that was added, so that it survives a kill, and starts a sync in the background,
 * whose failure a later call reports. A failed write can be tried again. */
bool checkpoint_save(Checkpoint *checkpoint, Error *error);

/* The same, and waits for the disk. */
bool checkpoint_sync(Checkpoint *checkpoint, Error *error);
