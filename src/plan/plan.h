/* How a job is cut into tasks. Every rank makes the same plan. Blocks, merge order and numerical
 * routes depend on the config and the data alone; ranks and memory decide only which models go to a
 * ScaLAPACK group and how many designs are open at once. */
#pragma once

#include "grid/grid.h"

/* A design passes through these in order. Any of them may have no tasks. */
typedef enum {
    STAGE_GRAM,     /* a block of rows -> its Gram matrix */
    STAGE_ROOT,     /* their sum -> its Cholesky factor, if that is provably accurate */
    STAGE_FACTOR,   /* otherwise a block of rows -> its triangular factor */
    STAGE_FIT,      /* a model -> its evidence, weights and estimators on the full data */
    STAGE_RESAMPLE, /* long data: a block of rows x a block of replicates -> their Gram matrices */
    STAGE_REFIT,    /* a block of replicates -> every model's evidence and weights in each */
    STAGE_SCORE,    /* some models x a block of rows -> sums of errors, over all replicates */
    STAGE_HOLDOUT,  /* the same on test rows or evaluation points */
    STAGE_COUNT,
} Stage;

/* `total` things in `n_blocks` blocks of `size`, the last one perhaps smaller. */
typedef struct {
    int64_t total, size, n_blocks;
} Blocks;

static inline Span block_span(Blocks blocks, int64_t index) {
    return (Span){index * blocks.size, MIN(blocks.size, blocks.total - index * blocks.size)};
}

/* Models that share a design matrix: each is made of the first columns of the last. */
typedef struct {
    const int *models; /* indices into the grid, by increasing size */
    int n_models;
    int lead;                /* the last of them */
    int n_basis;             /* its M */
    bool grouped;            /* one model, whose FIT and REFIT tasks go to a ScaLAPACK group */
    bool try_gram, shortcut; /* the fast routes for the full data and for the bootstrap */
    Blocks factor_rows;      /* GRAM and FACTOR */
    Blocks resample_rows, resample_replicates;     /* RESAMPLE, the rows varying fastest */
    Blocks replicates;                             /* REFIT */
    Blocks score_models, score_rows, holdout_rows; /* SCORE and HOLDOUT, the rows varying fastest */
    int64_t n_tasks[STAGE_COUNT];
    double seconds[STAGE_COUNT]; /* rough cost of all of a stage's tasks on one core */
    int64_t held_bytes;          /* what rank 0 holds for it while it is open */
    int64_t task_bytes;          /* the most that a rank needs for one of its tasks */
} Design;

static inline Span resample_replicates(const Design *design, int64_t task_index) {
    return block_span(design->resample_replicates, task_index / design->resample_rows.n_blocks);
}

/* Which design it is, its routes, and the sizes of its blocks (0 where it has none): all that
 * decides what its tasks mean. Checkpoints hold it as it is in memory. */
typedef struct {
    int64_t lead, n_models, grouped;
    int64_t try_gram, shortcut;
    int64_t factor_rows, resample_rows, resample_replicates, replicates;
    int64_t score_models, score_rows, holdout_rows;
} Cut;

typedef struct {
    Cut *items; /* by increasing lead */
    int64_t count;
} Cuts;

typedef struct {
    int n_ranks;
    int64_t memory;  /* bytes that each rank may use */
    bool huge_pages; /* whether the kernel backs all large arrays with them */
    /* A checkpoint's value of Plan.grouped_from, kept if it still fits, or -1. */
    int earlier_grouped_from;
} Machine;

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
    double seconds;     /* rough cost on one core */
    int64_t open_bytes; /* rank 0 opens designs while their held_bytes fit in this */
    int64_t peak_bytes; /* the most that any rank needs */
    Pool pool;
} Plan;

/* All that a task needs beside its input. The same on every rank. */
typedef struct {
    Config config;
    Dataset dataset;
    Grid grid;
    Cuts earlier_cuts; /* a checkpoint's, which the plan keeps; not owned */
    Plan plan;
} Job;

/* Fills job->plan. A job that cannot fit is bad input, and the message says what it needs. */
bool plan_create(Job *job, const Machine *machine, Error *error);
void plan_free(Plan *plan);

/* Makes the designs again, with models of at least this M grouped. It is for place_models, and
 * leaves the byte counts 0. */
void plan_designs(Job *job, int grouped_from);

/* Rough cost on one core, if the Gram matrix is trusted where it is tried. */
double design_seconds(const Design *design);
