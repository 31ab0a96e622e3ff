/* A unit of work. Its output is a function of the job, the task and its input alone. */
#pragma once

#include "stage/stage.h"

/* Plain bytes with no padding, which mean the same under any plan of the same job. */
typedef struct {
    int32_t lead;    /* Design.lead; after the ranking, the model that is examined */
    int16_t grouped; /* Design.grouped */
    int16_t stage;
    int64_t index; /* within the stage; -k for a task that combines k outputs */
} Task;

/* Raise it with any change to the meaning or order of the values in a task's output, so that older
 * checkpoints are not misread, and convert those of released versions in study/upgrade.c. A
 * change to the choice of blocks and routes needs neither, as a checkpoint brings its own. */
enum { TASK_LAYOUT_VERSION = 2 };

/* The task with its stage as checkpoints number it, and back. A negative stage stays as it is, and
 * an unknown one becomes STAGE_COUNT. */
Task task_to_disk(Task task);
Task task_from_disk(Task task);

/* A rank starts no more transfers in a direction that has this much under way. */
enum { TRANSIT_BYTES = 16 << 20 };

/* A rank whose task is shorter than this is sent the next one ahead, to hide the round trip. Behind
 * a longer task, it might wait while another rank is idle. */
#define SHORT_TASK_SECONDS 0.05

TaskSpans task_spans(const Job *job, Task task);

/* Such a task does the work of StageType.combine. Its output is never saved. */
static inline bool task_combines(Task task) {
    return task.index < 0;
}

/* Such tasks have no input and wait for no other task. */
bool task_needs_group(Task task);

/* Whether its output reaches the checkpoint through study/backlog.h, and not as it is accepted. */
bool task_is_saved_late(Task task);

double task_seconds(const Job *job, Task task);
int64_t task_output_size(const Job *job, Task task);

/* Runs a task that needs no group, and frees its input as soon as it can. */
bool task_run(const Job *job, Task task, Payload *input, Payload *output, Error *error);
