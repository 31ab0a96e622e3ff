#include "prepare/pilot_models.h"

#include <cblas.h>
#include <string.h>

#include "model/dual/given_covariance.h"
#include "model/types.h"

#define LEAST_NOISE 3e-3 /* of the target's sd */

enum { LD = TRIAL_CAPACITY, MOST_PROCESS_INPUTS = 40 };

typedef struct TrialWork {
    double *u;           /* [LD x inputs], which is 0 to 1 over the fitted rows */
    double *products;    /* [LD x LD] of the standardised inputs, averaged over them */
    double *covariances; /* [LD x LD + 1] the inputs of a given_covariance_model */
    double t[LD];        /* standardised */
    double spread;       /* what that divided by */
} TrialWork;

/* ---- The sample ---- */

static double *cell(const Trial *trial, int row, int column) {
    return &trial->rows
                .x[(int64_t)column * LD + row]; /* the target and weights follow the inputs */
}

static bool read_row(Trial *trial, int64_t number, Error *error) {
    const int at = trial->n_rows++;
    RowBlock place = {LD, trial->rows.x + at, trial->rows.t + at, trial->rows.weights + at};
    trial->numbers[at] = number;
    return trial->dataset->train->read(trial->dataset->train, (Span){number, 1}, &place, error);
}

/* Copies would look like measurements with no noise. */
static bool last_is_a_copy(const Trial *trial) {
    for (int row = 0, last = trial->n_rows - 1; row < last; row++) {
        int column = trial->dataset->n_inputs;
        while (column >= 0 && *cell(trial, row, column) == *cell(trial, last, column))
            column--;
        if (column < 0)
            return true;
    }
    return false;
}

static bool draw_sample(Trial *trial, Error *error) {
    const RowSet sample = row_set_sample((RowSet){.source = trial->dataset->train}, TRIAL_ROWS);
    for (int64_t i = 0; i < row_set_all(&sample).count; i++) {
        TRY(read_row(trial, row_set_row(&sample, i), error));
        trial->n_rows -= last_is_a_copy(trial);
    }
    trial->n_fitted = trial->n_rows;
    return true;
}

bool trial_create(Trial *trial, const Dataset *dataset, Pool *pool, Error *error) {
    *trial = (Trial){dataset, row_block_create(pool, LD, dataset->n_inputs),
                     .work = POOL_NEW(pool, TrialWork, 1)};
    TRY(succeeded(pool_status(pool), error));
    trial->work->u = POOL_NEW(pool, double, (int64_t)LD * dataset->n_inputs);
    trial->work->products = POOL_NEW(pool, double, (int64_t)LD *LD);
    trial->work->covariances = POOL_NEW(pool, double, (int64_t)LD *(LD + 1));
    return succeeded(pool_status(pool), error) && draw_sample(trial, error);
}

static void swap_rows(Trial *trial, int one, int other) {
    const int64_t number = trial->numbers[one];
    cblas_dswap(trial->dataset->n_inputs + 2, cell(trial, one, 0), LD, cell(trial, other, 0), LD);
    trial->numbers[one] = trial->numbers[other];
    trial->numbers[other] = number;
}

static int find_row(const Trial *trial, int64_t number) {
    int row = 0;
    while (row < trial->n_rows && trial->numbers[row] != number)
        row++;
    return row;
}

bool trial_leave_out(Trial *trial, const int64_t *numbers, int count, int *end, Error *error) {
    for (int k = 0; k < count; k++)
        if (find_row(trial, numbers[k]) == trial->n_rows) {
            TRY(read_row(trial, numbers[k], error));
            swap_rows(trial, trial->n_rows - 1, trial->n_fitted++);
        }
    *end = trial->n_fitted;
    for (int k = 0; k < count; k++) {
        const int row = find_row(trial, numbers[k]);
        if (row < trial->n_fitted)
            swap_rows(trial, row, --trial->n_fitted);
    }
    return true;
}

/* ---- Inputs and target ---- */

static MeanAndSd moments_of(const double *values, int count) {
    MeanAndSd moments = {0, 0};
    for (int i = 0; i < count; i++)
        moments.mean += values[i] / count;
    for (int i = 0; i < count; i++)
        moments.sd += square(values[i] - moments.mean) / count;
    moments.sd = sqrt(moments.sd);
    return moments;
}

static bool may_take_log(const Column *input) {
    return input->kind == COLUMN_NUMBER && input->scale.min > 0 &&
           input->scale.max > 3 * input->scale.min;
}

static void map_number(const Trial *trial, int input, bool logged, double *u) {
    double least = INFINITY, greatest = -INFINITY, standard[LD];
    for (int i = 0; i < trial->n_rows; i++) {
        u[i] = logged ? log(*cell(trial, i, input)) : *cell(trial, i, input);
        least = i < trial->n_fitted ? MIN(least, u[i]) : least;
        greatest = i < trial->n_fitted ? MAX(greatest, u[i]) : greatest;
    }
    for (int i = 0; i < trial->n_rows; i++)
        u[i] = greatest > least ? (u[i] - least) / (greatest - least) : 0;
    const MeanAndSd moments = moments_of(u, trial->n_fitted);
    for (int i = 0; i < trial->n_rows; i++)
        standard[i] = greatest > least ? (u[i] - moments.mean) / moments.sd : 0;
    cblas_dsyr(CblasColMajor, CblasLower, trial->n_rows, 1.0 / trial->dataset->n_inputs, standard,
               1, trial->work->products, LD);
}

static void map_category(const Trial *trial, int input, double *u) {
    memcpy(u, cell(trial, 0, input), sizeof *u * (size_t)trial->n_rows);
    for (int j = 0; j < trial->n_rows; j++)
        for (int i = j; i < trial->n_rows; i++)
            trial->work->products[j * LD + i] += (u[i] == u[j]) / (double)trial->dataset->n_inputs;
}

static void map_inputs(const Trial *trial, bool with_logs) {
    memset(trial->work->products, 0, sizeof(double) * LD * LD);
    for (int d = 0; d < trial->dataset->n_inputs; d++) {
        const Column *input = &trial->dataset->inputs[d];
        double *u = trial->work->u + (int64_t)d * LD;
        if (input->kind == COLUMN_CATEGORY)
            map_category(trial, d, u);
        else
            map_number(trial, d, with_logs && may_take_log(input), u);
    }
}

/* Returns what takes an evidence of the standardised target to the target's own units. */
static double map_target(const Trial *trial, const TransformType *g) {
    TrialWork *work = trial->work;
    double slope = 0;
    for (int i = 0; i < trial->n_rows; i++) {
        work->t[i] = g->forward(trial->rows.t[i]);
        slope += i < trial->n_fitted ? g->log_slope(trial->rows.t[i]) / trial->n_fitted : 0;
    }
    const MeanAndSd moments = moments_of(work->t, trial->n_fitted);
    work->spread = moments.sd;
    for (int i = 0; i < trial->n_rows; i++)
        work->t[i] = (work->t[i] - moments.mean) / moments.sd;
    return (trial->n_fitted - 1) * (slope - log(moments.sd));
}

/* ---- The models ---- */

/* `means` and `variances` are by row, and hold the predictions of those that were not fitted. */
static bool describe(const Trial *trial, Fitted *fitted, const double *means, double *variances,
                     TrialFit *fit) {
    const double *weights = trial->rows.weights, beta = fitted->fit.beta;
    double residuals[LD], total_weight = 0;
    TRY(fitted->model.type->leave_one_out(fitted, residuals, variances) == MARLIK_OK);
    for (int i = trial->n_fitted; i < trial->n_rows; i++) {
        residuals[i] = trial->work->t[i] - means[i];
        variances[i] += 1 / (beta * weights[i]);
    }
    for (int i = 0; i < trial->n_rows; i++) {
        fit->errors[i] = residuals[i] * sqrt(weights[i]) * trial->work->spread;
        fit->z[i] = fabs(residuals[i]) / sqrt(variances[i]);
        total_weight += weights[i];
    }
    fit->has_noise = trial->n_rows / (beta * total_weight) > square(LEAST_NOISE) &&
                     2 * fitted->fit.gamma < trial->n_fitted;
    fit->log_evidence = fitted->fit.log_evidence;
    return true;
}

/* Replaces *best if the model does better on these inputs. One that fails is no candidate. */
static void try_model(const Trial *trial, const Model *model, const double *x, TrialFit *best) {
    const int n = trial->n_fitted;
    ArrayRows first = array_rows(n, model->n_inputs, x, LD, trial->work->t, trial->rows.weights);
    ArrayRows rest = array_rows(trial->n_rows - n, model->n_inputs, x + n, LD, NULL, NULL);
    const RowSet rows = row_set_of(&first.source), others = row_set_of(&rest.source);
    Fitted fitted = fitted_open(model, &(FitSettings){.n_rows = n}, &rows, NULL);
    double means[LD], variances[LD];
    Error ignored;
    if (fitted_fit_rows(&fitted, &rows, &ignored) && fitted.fit.log_evidence > best->log_evidence &&
        fitted_predict_rows(&fitted, &others, means + n, variances + n, &ignored))
        (void)describe(trial, &fitted, means, variances, best);
    fitted_close(&fitted);
}

/* The covariance is (1 + products)^degree - 1, for a degree of 1 or 3. */
static void try_polynomial(const Trial *trial, int degree, TrialFit *best) {
    const TrialWork *work = trial->work;
    const Model model = given_covariance_model(trial->n_fitted);
    for (int j = 0; j < model.n_inputs; j++)
        for (int i = 0; i < trial->n_rows; i++) {
            const int other = j < trial->n_fitted ? j : i;
            const double product = work->products[MIN(i, other) * LD + MAX(i, other)];
            work->covariances[j * LD + i] =
                degree == 1 ? product : product * (3 + product * (3 + product));
        }
    try_model(trial, &model, work->covariances, best);
}

static void try_process(const Trial *trial, TrialFit *best) {
    const Dataset *dataset = trial->dataset;
    marlik_scale scales[MOST_PROCESS_INPUTS];
    for (int d = 0; d < dataset->n_inputs; d++)
        scales[d] = (marlik_scale){0, 1, .n_levels = dataset->inputs[d].scale.n_levels};
    const ProcessSpec process = {FORM_RADIAL, SMOOTHNESS_5_2, .n_inputs = dataset->n_inputs};
    Model model = {{true, .process = process},
                   trial->n_fitted,
                   .n_rows = trial->n_fitted,
                   dataset->n_inputs,
                   scales};
    model_choose_type(&model);
    try_model(trial, &model, trial->work->u, best);
}

TrialFit trial_fit(Trial *trial, Transform transform, TrialModels models) {
    const Dataset *dataset = trial->dataset;
    TrialFit best = {.log_evidence = -INFINITY};
    const double offset = map_target(trial, &transform_types[transform]);
    if (!isfinite(offset)) /* a constant target */
        return best;
    bool has_logs = false, logs_lead = false;
    for (int d = 0; d < dataset->n_inputs; d++)
        has_logs |= models >= POLYNOMIALS && may_take_log(&dataset->inputs[d]);
    for (int with_logs = 0; with_logs <= has_logs; with_logs++) {
        const double before = best.log_evidence;
        map_inputs(trial, with_logs);
        try_polynomial(trial, 1, &best);
        try_polynomial(trial, 3, &best);
        logs_lead = with_logs && best.log_evidence > before;
    }
    if (models == ALL_MODELS && dataset->n_inputs <= MOST_PROCESS_INPUTS) {
        map_inputs(trial, logs_lead);
        try_process(trial, &best);
    }
    best.log_evidence += offset;
    return best;
}
