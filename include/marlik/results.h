/* libmarlik_results: opens a job's results file and predicts, with the numbers of `marlik predict`.
 * Unlike libmarlik it needs HDF5, but no MPI. It never prints and never exits. Open files from one
 * thread at a time; after that, each marlik_results may serve a thread of its own. */
#ifndef MARLIK_RESULTS_H
#define MARLIK_RESULTS_H

#include "marlik/types.h"

typedef struct marlik_results marlik_results;

/* The program's exit codes. */
typedef enum { MARLIK_RESULTS_OK, MARLIK_RESULTS_FAILED, MARLIK_RESULTS_BAD_INPUT } marlik_outcome;

/* Why this thread's last call failed. */
MARLIK_API const char *marlik_results_message(void);

/* `model` is "average" or NULL, "best", or a label. The file is closed again before this returns.
 */
MARLIK_API marlik_outcome marlik_results_open(const char *path, const char *model,
                                              marlik_results **results);
MARLIK_API void marlik_results_close(marlik_results *results); /* accepts NULL */

typedef enum { MARLIK_NUMBER, MARLIK_CATEGORY, MARLIK_DATE } marlik_input_kind;

/* A category's value is the index of its level, and a date's is days since 1970. */
typedef struct {
    const char *name;
    marlik_input_kind kind;
    int n_levels;
    const char *const *levels;
    double min, max; /* the training range */
    bool needed;     /* if not, no prediction depends on it, and `min` may stand in for it */
} marlik_input;

/* The columns of the job's table. */
typedef struct {
    int n_inputs;
    const marlik_input *inputs;
    const char *target;
    const char *weights; /* that of the weights or the stated errors, or NULL */
    /* If the job's groups have a random intercept but are not an input, their column; or NULL. To
     * marlik_results_value, it is input n_inputs. */
    const marlik_input *group;
    /* Targets that were fitted together, as one curve; otherwise 0 and NULL. */
    int n_targets;
    const char *const *targets;
} marlik_columns;

/* It lasts until the results are closed. */
MARLIK_API const marlik_columns *marlik_results_columns(const marlik_results *results);

/* The value of an input that a table would give for this text, such as "south" or "2024-12-31".
 * A level that the job did not see has the value n_levels. */
MARLIK_API marlik_outcome marlik_results_value(marlik_results *results, int input, const char *text,
                                               double *value);

/* NaN stands for an answer that does not exist. */
typedef struct {
    double mean, sd;
    double sd_model;     /* sd without the noise */
    double lower, upper; /* of the central 95% */
    double extrapolated; /* 1 outside the training range, and otherwise 0 */
    double median;
    double log_density; /* of the row's target */
} marlik_prediction;

/* Input d of row n is x[n + d * ld], and NaN if it is missing. `t` and `weights` are those columns,
 * and either may be NULL. */
MARLIK_API marlik_outcome marlik_results_predict(marlik_results *results, const double *x,
                                                 int64_t ld, int64_t n_rows, const double *t,
                                                 const double *weights,
                                                 marlik_prediction *predictions);

/* The same for rows of known groups. `groups` has their values of marlik_columns.group, or is NULL.
 * A row whose group is NaN, as are all without `groups`, belongs to a new one. */
MARLIK_API marlik_outcome marlik_results_predict_groups(marlik_results *results, const double *x,
                                                        int64_t ld, int64_t n_rows,
                                                        const double *groups, const double *t,
                                                        const double *weights,
                                                        marlik_prediction *predictions);

/* In place of those two, for targets that were fitted together. Target j of row n is t[n + j * ld],
 * and its prediction is predictions[n * n_targets + j]. */
MARLIK_API marlik_outcome marlik_results_predict_curves(marlik_results *results, const double *x,
                                                        int64_t ld, int64_t n_rows,
                                                        const double *groups, const double *t,
                                                        const double *weights,
                                                        marlik_prediction *predictions);

/* The slopes of the mean at the same rows, as `marlik predict --slopes` gives them. `slopes` and
 * `sds` are laid out like x. They are NaN for a category, and where there is no answer. `groups`
 * and `weights` are as above. It is for one target. */
MARLIK_API marlik_outcome marlik_results_slopes(marlik_results *results, const double *x,
                                                int64_t ld, int64_t n_rows, const double *groups,
                                                const double *weights, double *slopes, double *sds);

#endif
