/* A unit of work. Its output is a function of the job, the task and its input alone. */
#pragma once

#include "plan/plan.h"

/* Plain bytes with no padding, which mean the same under any plan of the same job. */
typedef struct {
    int32_t lead;    /* Design.lead */
    int16_t grouped; /* Design.grouped */
    int16_t stage;
    int64_t index; /* within the stage */
} Task;

/* Raise it with any change to the meaning or order of the values in a task's output, so that older
 * checkpoints are not misread, and convert those of released versions in destination_resume. A
 * change to the choice of blocks and routes needs neither, as a checkpoint brings its own. */
enum { TASK_LAYOUT_VERSION = 1 };

/* The input or output of a task: doubles from malloc, or {0}. */
typedef struct {
    double *values;
    int64_t count;
} Payload;

/* A rank starts no more transfers in a direction that has this much under way. */
enum { TRANSIT_BYTES = 16 << 20 };

/* A rank whose task is shorter than this is sent the next one ahead, to hide the round trip. Behind
 * a longer task, it might wait while another rank is idle. */
#define SHORT_TASK_SECONDS 0.05

bool payload_create(Payload *payload, int64_t count, Error *error); /* zeroed */
void payload_free(Payload *payload);

/* Copies, and returns the end of the copy. */
double *append_values(double *to, const double *from, int64_t count);

static inline const Design *task_design(const Job *job, Task task) {
    return &job->plan.designs[job->plan.design_of[task.lead]];
}

/* Such tasks have no input and wait for no other task. */
static inline bool task_needs_group(Task task) {
    return task.grouped && (task.stage == STAGE_FIT || task.stage == STAGE_REFIT);
}

static inline double task_seconds(const Job *job, Task task) {
    const Design *design = task_design(job, task);
    return design->seconds[task.stage] / (double)design->n_tasks[task.stage];
}

/* The number of values in a task's output. */
int64_t task_output_size(const Job *job, Task task);

/* Runs a task that needs no group, and frees its input as soon as it can. */
bool task_run(const Job *job, Task task, Payload *input, Payload *output, Error *error);
