/* A job, and how it is cut into tasks. Every rank holds the same. Blocks, merge order and numerical
 * routes depend on the config and the data alone; ranks and memory decide only which models go to a
 * ScaLAPACK group and how many designs are open at once. */
#pragma once

#include "grid/grid.h"
#include "model/fitted.h"
#include "stage/blocks.h"
#include "stage/table.h"

/* Which design it is, its routes, and the sizes of its blocks (0 where it has none): all that
 * decides what its tasks mean. Checkpoints hold it as it is in memory. */
typedef struct {
    int64_t lead, n_models, grouped;
    int64_t try_gram;    /* the full data's factor may come from its Gram matrix */
    int64_t whitened;    /* the replicates' factors may come through linalg/whitening.h */
    int64_t factor_rows; /* of a task of GRAM, FACTOR or TERMS */
    int64_t resample_rows, resample_replicates, replicates;
    int64_t score_models, score_rows, holdout_rows;
} Blocking;

typedef struct {
    Blocking *items; /* by increasing lead */
    int64_t count;
} Blockings;

/* A design's tasks in one stage: one for each pair of blocks, the inner varying fastest. */
typedef struct {
    Blocks outer, inner;
    double seconds; /* of all of them on one core */
    double width;   /* how many ranks they can keep busy, if fewer than their number */
    bool fallback;  /* an earlier stage is expected to make them needless */
    int64_t n_tasks;
} StagePlan;

/* Models that share a design matrix: each is made of the first columns of the last. */
typedef struct {
    const int *models; /* indices into the grid, by increasing size */
    int n_models;
    int lead;    /* the last of them */
    Model model; /* the lead, with the type that the plan gave it */
    ModelSeconds seconds;
    ModelBytes bytes;
    int order;    /* its columns [1 Phi t]; without columns, as if there were one for each row */
    bool grouped; /* one model, which is fitted on a ScaLAPACK group */
    Blocking blocking;
    StagePlan stages[STAGE_COUNT];
    int64_t held_bytes; /* what rank 0 holds for it while it is open */
    int64_t task_bytes; /* the most that a rank needs for one of its tasks */
} Design;

typedef struct {
    int n_ranks;
    int64_t memory;            /* bytes that each rank may use */
    bool huge_pages;           /* whether the kernel backs all large arrays with them */
    const char *memory_source; /* what sets `memory`, for messages; NULL for a share of the node */
    /* A checkpoint's value of Plan.grouped_from, kept if it still fits, or -1. */
    int earlier_grouped_from;
} Machine;

static inline Pool machine_counter(const Machine *machine) {
    return (Pool){.counting = true, .huge_pages = machine->huge_pages};
}

typedef struct {
    Design *designs; /* costliest first */
    int n_designs;
    int *design_of;   /* [n_models] */
    int grouped_from; /* models with at least this M are grouped; INT_MAX for none */
    int group_size;   /* 1 if none is */
    int n_groups;     /* group g is ranks g * group_size onward; 0 if no model is grouped */
    int n_ranks;
    int window_halvings; /* of stage_window, where rank 0 lacks room for an output from each rank */
    int *sorted_models;  /* by series and size; the designs point into it */
    double task_seconds; /* the length of task aimed at */
    int64_t n_tasks;
    double seconds;       /* rough cost on one core */
    int64_t open_bytes;   /* rank 0 opens designs while their held_bytes fit in this */
    int64_t peak_bytes;   /* the most that any rank needs */
    CountMemo count_memo; /* each rank fills its own */
    Pool pool;
} Plan;

/* All that a task needs beside its input. The same on every rank. */
typedef struct {
    Config config;
    Dataset dataset;
    Grid grid;
    Blockings earlier_blockings; /* a checkpoint's, which the plan keeps; not owned */
    Plan plan;
} Job;

static inline double job_origin(const Job *job) {
    return config_origin(&job->config, &job->dataset);
}

/* The training rows: a replicate of them, or FULL_DATA. */
RowSet job_rows(const Job *job, int64_t replicate);

/* The rows of the held-out errors. They are in pairs, so that it shows whether the errors of
 * consecutive rows run together. */
RowSet held_out_sample(const Job *job);

/* The training rows on which a design is scored: all of them, unless its model is local. */
RowSet job_scored_rows(const Job *job, const Design *design, const double *context);

/* All of them, but at most MAX_SAMPLE_ROWS for a model that is scored from a table. A local one may
 * afford fewer, once its context is given. */
RowSet job_test_rows(const Job *job, const Design *design, const double *context);

/* Whether the tasks that fit it read the rows themselves, and FIT finds its leave-one-out errors.
 */
static inline bool design_fits_rows(const Design *design) {
    return design->grouped || model_reads_rows(&design->model);
}

/* The stage that finds the model's context, which every later one is sent; or STAGE_COUNT. */
static inline Stage context_stage(const Design *design) {
    return design->model.type->find       ? STAGE_FEATURES
           : design->model.type->searches ? STAGE_FIT
                                          : STAGE_COUNT;
}

static inline const Design *job_design(const Job *job, int model) {
    return &job->plan.designs[job->plan.design_of[model]];
}

static inline const Model *job_model(const Job *job, int model) {
    const Design *design = job_design(job, model);
    return model == design->lead ? &design->model : &job->grid.models[model];
}

static inline int job_order(const Job *job, int model) {
    const Design *design = job_design(job, model);
    return model == design->lead ? design->order : factor_order(job->grid.models[model].n_columns);
}

/* The evidence fit, and any estimators. */
static inline int job_estimates(const Job *job, int model) {
    return 1 + (model_is_ridge(&job->grid.models[model]) ? job->config.n_estimators : 0);
}

/* fitted_open and row_stream_open, for one of the job's models. */
Fitted job_open(const Job *job, int model, const double *context);
bool job_open_stream(const Job *job, int model, const double *context, RowStream *stream,
                     Error *error);

FitSettings job_fit_settings(const Job *job, int model);

/* Of a model's fit to so many replicates, or to the full data without its details. */
FitShape job_fit_shape(const Job *job, int model, int64_t n_sets);
