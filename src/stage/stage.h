/* What a stage is. The plan, the study and the checkpoint only loop over these. */
#pragma once

#include "stage/costs.h"
#include "stage/payload.h"

/* What a task covers. */
typedef struct {
    Span outer, inner;
    Stage stage;
} TaskSpans;

typedef struct {
    Payload merged[STAGE_COUNT];
} ModelState;

/* What rank 0 holds for one design: the merged outputs of its finished tasks, from which it makes
 * the inputs of the later ones. A stage keeps its own by design or by model. */
typedef struct {
    const Job *job;
    const Design *design;
    Payload factor, context; /* the packed factor, and the model's; both outlive its tasks */
    Payload left_out;        /* a local model's HeldOutErrors, which do so too */
    Payload merged[STAGE_COUNT];
    ModelState *models; /* [design->n_models] before the ranking */

    int model; /* the lead; but after the ranking, the one that this state is to examine */

    /* The rest are of that examination. */
    const marlik_evidence *fit;
    double *weights;           /* as in Results */
    const Payload *fit_output; /* of its FIT task, or NULL if that is gone */
    Payload *errors;           /* its HeldOutErrors, which may outlive the examination */
    const Payload *baseline;   /* the job's */
} DesignState;

/* A task while it runs. Its output starts as zeros, and its last three are freed after it. */
typedef struct {
    const Job *job;
    const Design *design;
    int model; /* Task.lead */
    TaskSpans spans;
    Payload *input, *output;
    const double *context; /* the design's, if this stage waits for it */
    Error *error;
    RowStream stream;
    Fitted fitted;
    Pool pool;
} TaskRun;

/* Memory that is touched, by the largest of a design's tasks in a stage. */
typedef struct {
    double input, output;
    double task;   /* the most that the rank needs while it runs, those two included */
    double merged; /* what rank 0 keeps of all outputs, but for the factor */
} StageBytes;

/* Operations marked ? may be NULL. */
typedef struct {
    int16_t id;         /* in checkpoints; never reused */
    bool ordered;       /* its outputs are sums, so they are merged in task order */
    bool on_group;      /* a grouped design runs it on its group */
    bool after_ranking; /* it is part of one model's examination, which waits for the ranking */
    StageSet served;    /* what it merged is freed once these are complete; 0 for never */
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
    /* ? For a fallback that is ready, or a stage that an examination asks for: whether it has
     * anything to do. */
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

/* Values of the design's context that follow the stage's own in a task's input. */
static inline int64_t stage_context_size(const Design *design, Stage stage) {
    return stage_waits_for(design, stage) & STAGE_BIT(context_stage(design))
               ? design->model.context_size
               : 0;
}

/* The `waits_for` of several stages. */
static inline StageSet waits_for_features(const Design *design) {
    (void)design;
    return STAGE_BIT(STAGE_FEATURES);
}

static inline StageSet waits_for_fit(const Design *design) {
    (void)design;
    return STAGES_TO_FIT;
}

/* The `merge` of a stage that has one task. */
static inline bool keep_only_output(DesignState *state, TaskSpans spans, Payload *output,
                                    Error *error) {
    (void)error;
    payload_move(&state->merged[spans.stage], output);
    return true;
}

static inline bool run_open_stream(TaskRun *run, int model) {
    return job_open_stream(run->job, model, run->context, &run->stream, run->error);
}

static inline Fitted *run_open_model(TaskRun *run, int model) {
    run->fitted = job_open(run->job, model, run->context);
    return &run->fitted;
}

/* After taking from the pool. */
static inline bool run_has_memory(TaskRun *run) {
    return succeeded(pool_status(&run->pool), run->error);
}
