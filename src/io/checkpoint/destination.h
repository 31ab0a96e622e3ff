/* The files of a run: its output, and beside it the claim and the checkpoint. Rank 0 alone. */
#pragma once

#include "io/checkpoint/checkpoint.h"
#include "study/study.h"

typedef struct {
    CheckpointHeader header; /* the checkpoint's, or the one that it will get */
    Identity results_identity;
    bool is_finished; /* the output already holds this job's results */
    const char *checkpoint_path;
    const char *set_aside; /* where another job's checkpoint was moved, or NULL */
    int earlier_grouped_from;
    Blockings earlier_blockings; /* of the run that began the checkpoint */
    bool has_origin;
    Claim *claim;
    Checkpoint *checkpoint;
    Pool pool;
} Destination;

/* Refuses an output that no job could write. It needs no rows, so it comes before the race.
 * `config_path` is one more input to protect. */
bool destination_check(const Config *config, const char *config_path, Error *error);

/* After destination_check: checks that this job may write over what is there, and claims the
 * output. Call destination_close whether or not it succeeds. */
bool destination_open(Destination *destination, const Job *job, bool overwrite, Error *error);
void destination_close(Destination *destination);

/* For a curve, whose whole job opened the destination: turns to the records of this component. */
bool destination_turn_to(Destination *destination, int component, Error *error);

typedef struct {
    int64_t n_used;
    int64_t n_unused;   /* saved tasks that no longer apply, as other models now go to groups */
    int64_t lost_bytes; /* a torn tail */
} Resumption;

/* Once the job is planned: opens the checkpoint, and gives the study what that holds. */
bool destination_resume(Destination *destination, const Job *job, Study *study,
                        Resumption *resumption, Error *error);

bool destination_record(Destination *destination, const Job *job, Task task, const Payload *output,
                        Error *error);

/* Once the results are whole. */
void destination_drop_checkpoint(Destination *destination);
