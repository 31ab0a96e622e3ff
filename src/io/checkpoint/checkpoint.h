/* The outputs of finished tasks, in a log that only grows. docs/formats.md gives the format. The
 * components of a curve share one log, and each sees only its own records: see Config.component. */
#pragma once

#include <sys/types.h>

#include "io/checkpoint/claim.h"
#include "stage/task.h"

enum { CHECKPOINT_FORMAT_VERSION = 3, IDENTITY_DIGITS = 32 };

typedef struct {
    char hex[IDENTITY_DIGITS + 1];
} Identity;

typedef enum {
    CHECKPOINT_ABSENT, /* or cut short within its header */
    CHECKPOINT_READABLE,
    CHECKPOINT_NEWER,
    CHECKPOINT_UNREADABLE, /* damaged at its start, or no checkpoint at all */
} CheckpointState;

typedef struct {
    CheckpointState state;
    uint32_t format; /* 0 unless the file starts as a checkpoint does */
    Identity identity;
    int grouped_from; /* the Plan.grouped_from of its last run */
} CheckpointHeader;

bool checkpoint_inspect(const char *path, CheckpointHeader *header, Error *error);

typedef struct {
    Task task;
    uint64_t layout; /* the writer's fingerprint of what the task's values mean */
    Payload output;
} Record;

/* Finds this stage's record among those that precede the tasks, which have a negative `lead`. The
 * caller owns its output. */
bool checkpoint_peek(const char *path, int component, int stage, Record *record, bool *found,
                     Error *error);

typedef struct Checkpoint Checkpoint;

/* For a path that is absent or has this identity. No file is made before there is something to
 * write, and nothing is written without the claim. */
bool checkpoint_open(const char *path, int component, const CheckpointHeader *header,
                     const Claim *claim, Checkpoint **checkpoint, Error *error);

/* Its tasks tell of the rows, so a new file is made within their permissions_limit. */
void checkpoint_limit_permissions(Checkpoint *checkpoint, mode_t limit);

/* Drops what has not been saved. */
void checkpoint_close(Checkpoint *checkpoint);

/* The next record, whose output the caller then owns. Read them all before adding any. The last
 * call, which finds none, cuts the file at the first damaged record and sets *lost_bytes. */
bool checkpoint_read(Checkpoint *checkpoint, Record *record, bool *found, int64_t *lost_bytes,
                     Error *error);

/* Holds a few megabytes back, and writes the rest without waiting for the disk. */
bool checkpoint_add(Checkpoint *checkpoint, const Record *record, Error *error);

/* Writes all that was added, so that it survives a kill. A failed write can be tried again. */
bool checkpoint_flush(Checkpoint *checkpoint, Error *error);

/* The same, and starts a sync in the background, whose failure a later call reports. */
bool checkpoint_save(Checkpoint *checkpoint, Error *error);

/* The same, and waits for the disk. */
bool checkpoint_sync(Checkpoint *checkpoint, Error *error);
