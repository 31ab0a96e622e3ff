/* What a stage is. The plan, the study and the checkpoint only loop over these. */
#pragma once

#include "stage/bytes.h"
#include "stage/pass/row_stream.h"
#include "stage/task.h"

typedef struct {
    Payload merged[STAGE_COUNT];
} ModelState;

/* What rank 0 holds for one design: the merged outputs of its finished tasks, from which it makes
 * the inputs of the later ones. A stage keeps its own by design or by model. */
typedef struct {
    const Job *job;
    const Design *design;
    Payload factor; /* packed; it alone outlives the design's tasks */
    Payload merged[STAGE_COUNT];
    ModelState *models; /* [design->n_models] */
} DesignState;

/* A task while it runs. Its output starts as zeros, and the pool and stream are freed after it. */
typedef struct {
    const Job *job;
    const Design *design;
    TaskSpans spans;
    Payload *input, *output;
    RowStream stream;
    Pool pool;
    Error *error;
} TaskRun;

/* Memory that is touched, by the largest of a design's tasks in a stage. */
typedef struct {
    double input, output;
    double task;   /* the most that the rank needs while it runs, those two included */
    double merged; /* what rank 0 keeps of all outputs, but for the factor */
} StageBytes;

/* Operations marked ? may be NULL. */
typedef struct {
    int16_t id;      /* in checkpoints; never reused */
    bool ordered;    /* its outputs are sums, so they are merged in task order */
    bool on_group;   /* a grouped design runs it on its group */
    StageSet served; /* what it merged is freed once these are complete; 0 for never */
    StageSet (*waits_for)(const Design *design); /* ? */

    /* ? Sets its part of design->blocking, aiming at tasks of this length. Those of earlier stages
     * are set. It is not called if a checkpoint brings the blocking. */
    void (*choose)(const Job *job, Design *design, double task_seconds);
    /* All but n_tasks; {0} if the design has no use for the stage. */
    StagePlan (*plan)(const Job *job, const Design *design);
    int64_t (*output_size)(const Job *job, const Design *design, TaskSpans spans);
    StageBytes (*bytes)(const Job *job, const Machine *machine, const Design *design);

    bool (*input)(const DesignState *state, TaskSpans spans, Payload *input, Error *error); /* ? */
    bool (*run)(TaskRun *run);
    /* It may take the output over. */
    bool (*merge)(DesignState *state, TaskSpans spans, Payload *output, Error *error);
    /* ? For outputs that are too costly for rank 0's message thread to merge: a task that gets
     * state->factor and the next outputs in its input. `merge` then gets its output as the first.
     */
    bool (*combine)(TaskRun *run);
    /* ? For a fallback that is ready: whether it has anything to do. */
    bool (*is_needed)(const DesignState *state);
    /* ? Makes a merged output again, into zeros, so that saving it can be put off. */
    void (*remake)(const DesignState *state, TaskSpans spans, double *output);
} StageType;

#define STAGE_DECLARATION(stage, type) extern const StageType type;
STAGE_TABLE(STAGE_DECLARATION)
extern const StageType *const stage_types[STAGE_COUNT];

static inline StageSet stage_waits_for(const Design *design, Stage stage) {
    return stage_types[stage]->waits_for ? stage_types[stage]->waits_for(design) : 0;
}

/* After taking from the pool. */
static inline bool run_has_memory(TaskRun *run) {
    return succeeded(pool_status(&run->pool), run->error);
}
