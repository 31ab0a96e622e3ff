/* The rows of a job, wherever they are held, and what one pass over them found. */
#pragma once

#include "rows/column.h"
#include "rows/generator.h"
#include "rows/missing.h"
#include "rows/swept.h"

enum { MAX_OUTLIERS = 5, MAX_RACED_PROCESSES = 16 };
enum { ROOM_UNKNOWN, ROOM_ENOUGH, ROOM_LACKING };

/* What the heats decided, as a checkpoint stores it. Each verdict carries the hash of the rows that
 * it was reached for, or 0 if it has not been reached. */
typedef struct {
    uint64_t outlier_hash;
    int64_t n_outliers, outlier_lines[MAX_OUTLIERS];
    double growth; /* of the other rows' error, when the outliers are fitted too */

    uint64_t race_hash;
    int64_t transform;
    double gain;       /* of that transform, in nats */
    int64_t gain_rows; /* on which that was measured */
    uint64_t left;     /* a bit for each candidate that left */
    /* In the last round: its rows, or 0; the candidate that is the best process; and gamma of each
     * process, in their order. */
    int64_t last_rows, best_process;
    uint16_t process_gammas[MAX_RACED_PROCESSES];

    int64_t room;         /* for the default grid's model on neighbours */
    uint64_t convictions; /* of a curve: a bit for each suspect run, in the order of their trials */
} Verdicts;

/* The usable rows of a file as they were read, before any are set aside, merged or transformed. */
typedef struct {
    int64_t n_rows;
    uint64_t hash;
} RowBatch;

typedef struct {
    RowSource *train; /* for generated data, the set on which models are ranked */
    RowSource
        *test; /* data.test, or NULL; for generated data, the truth at the evaluation points */
    struct FileRows *files[2]; /* what io/ keeps behind those two; NULL for generated data */
    bool generated, weighted;
    bool is_two_valued; /* every target lies on one of the two ends of data.bounds */
    int n_inputs;
    Column *inputs, target;
    marlik_scale *term_scales; /* [n_terms] the mean and sd of each of the grid's custom terms */
    int n_terms;
    double mean_weight, median_weight; /* after any merging */
    /* Subtracted from the target under a flat intercept, to save digits. It is a constant target's
     * value, or about the mean if that is over 1,000 sds from 0, or else 0. */
    double target_origin;
    int32_t *groups; /* [train->n_rows] each row's level of data.group_by, from 0; or NULL */
    int64_t n_groups;
    SweptInputs swept; /* their columns and values */
    /* Under a transform, `target` and the rows are on the modelled scale. Adding this to a log
     * evidence takes it to the target's own units. */
    double transform_evidence;
    Verdicts verdicts;     /* may start as a checkpoint's */
    int64_t n_distinct;    /* distinct input rows, counted up to DISTINCT_LIMIT */
    int64_t n_merged;      /* rows that were folded into an identical one */
    int64_t held_bytes;    /* memory of the rows, which the ranks of a node share */
    int64_t shared_bytes;  /* the part of that which is in fact shared */
    int64_t reader_bytes;  /* memory that each rank needs to read them */
    int64_t loading_bytes; /* the most that rows took while they were loaded */
    uint64_t hash;         /* of the usable values of train and test */
    RowBatch batch;        /* of data.file; zeros for generated data */
    MissingCodes missing;  /* data.missing, with any codes that were found */
    Names notes;           /* sentences on rows and columns that were left out or merged */
    Pool pool;
} Dataset;

enum { DISTINCT_LIMIT = 1 << 18 };

/* The input that is the random intercept of data.group_by, or -1. */
int dataset_group_input(const Dataset *dataset);

static inline const Column *dataset_hidden_input(const Dataset *dataset) {
    const Column *last = &dataset->inputs[dataset->n_inputs - 1];
    return last->grouping == GROUP_HIDDEN ? last : NULL;
}

/* `sentence` is from the dataset's pool, and NULL if that ran out. */
bool dataset_add_note(Dataset *dataset, const char *sentence, Error *error);

/* The same from a printf format. */
#define ADD_NOTE(dataset, error, ...)                                                              \
    dataset_add_note(dataset, pool_printf(&(dataset)->pool, __VA_ARGS__), error)
