#include "predict/open_process.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/status.h"
#include "model/inducing/centres.h"
#include "predict/process_inputs.h"

typedef struct OpenProcess {
    Covariance covariance;
    Centres centres;
    Process process; /* exact; or for draws, the one whose posterior is what the centres lack */
    ProcessDraws draws;
    Points block;              /* the rows of the last features */
    double lacking[NEW_ROWS];  /* their variance that the posterior lacks */
    Points point;              /* of the equivalent kernel; k(x, point) is the last feature */
    double *kernel;            /* at each fitted row, for a weight of 1 */
    double *targets, *weights; /* room for rows that are collected, or NULL */
} OpenProcess;

static bool is_exact(const Fitted *fitted) {
    return fitted->model.spec.process.exact;
}

static marlik_status fit_rows(Fitted *fitted) {
    OpenProcess *open = fitted->open;
    const ProcessRows *rows = &fitted->process.rows;
    const int n = rows->inputs.n;
    open->process = process_new(&fitted->pool, n, rows->inputs.n_inputs, fitted->n_theta);
    double *weights = POOL_NEW(&fitted->pool, double, n + 1);
    open->kernel = POOL_NEW(&fitted->pool, double, n);
    PASS(pool_status(&fitted->pool));
    const marlik_prior prior = {fitted->intercept, fitted->fit.alpha, .beta = fitted->fit.beta};
    PASS(process_fit(&open->process, &open->covariance, rows, &prior));
    const DualWeights dual = dual_form_weights(open->process.model);
    weights[0] = dual.w0;
    memcpy(weights + 1, dual.dual, sizeof(double) * n);
    fitted->posterior = (Posterior){.n_weights = n + 1, .beta = prior.beta, .weights = weights};
    return MARLIK_OK;
}

marlik_status open_process(Fitted *fitted) {
    const ProcessSpec *spec = &fitted->model.spec.process;
    const Points *points = &fitted->process.rows.inputs;
    Pool *pool = &fitted->pool;
    OpenProcess *open = fitted->open = POOL_NEW(pool, OpenProcess, 1);
    PASS(pool_status(pool));
    PASS(process_covariance(spec, fitted->scales, fitted->process.period, &open->covariance));
    REQUIRE(fitted->n_theta == open->covariance.n_theta, "theta has %d entries", fitted->n_theta);
    covariance_set(&open->covariance, fitted->theta);
    open->block = points_new(pool, NEW_ROWS, spec->n_inputs);
    open->point = points_new(pool, 1, spec->n_inputs);
    if (spec->exact)
        return fit_rows(fitted);
    open->centres = centres_new(pool, points->n, spec->n_inputs);
    PASS(pool_status(pool));
    return centres_set(&open->centres, &open->covariance, points);
}

void open_process_features(const Fitted *fitted, const double *x, int n_rows, double *features) {
    OpenProcess *open = fitted->open;
    open->block.n = 0;
    process_add_points(&fitted->model.spec.process, fitted->scales, x, NEW_ROWS, n_rows,
                       &open->block);
    if (!is_exact(fitted)) {
        centres_features(&open->centres, &open->block, features, NEW_ROWS, open->lacking);
        for (int row = 0; row < n_rows; row++)
            open->lacking[row] =
                fmax(open->lacking[row] - fitted->process.usual_lack, 0) / fitted->fit.alpha;
        return;
    }
    double *last = features + (int64_t)open->process.inputs.n * NEW_ROWS;
    covariance_between(&open->covariance, &open->block, &open->process.inputs, features, NEW_ROWS);
    memset(last, 0, sizeof(double) * n_rows);
    covariance_between(&open->covariance, &open->block, &open->point, last, NEW_ROWS);
}

void open_process_leverages(const Fitted *fitted, double *leverages) {
    OpenProcess *open = fitted->open;
    double means[NEW_ROWS];
    if (is_exact(fitted))
        process_predict(&open->process, &open->block, means, open->lacking);
    for (int row = 0; row < open->block.n; row++)
        leverages[row] += fitted->fit.beta * open->lacking[row];
}

/* With e each target's weight in the mean at the point p, the kernel is beta times the posterior
 * covariance of f(p) and f(x), which is (k(x, p) - sum e_i k(x, x_i)) / lambda plus a constant. The
 * constant is what makes it e_i / c_i at the fitted rows; it is taken at the first. */
void open_process_kernel(const Fitted *fitted, double *weights) {
    OpenProcess *open = fitted->open;
    const Process *process = &open->process;
    const int n = process->inputs.n;
    const double gain = fitted->probability * fitted->fit.beta / fitted->fit.alpha;
    open->point.n = 0;
    points_append(&open->point, &open->block, NULL, 1);
    process_equivalent_kernel(process, &open->point, weights + 1);
    for (int i = 0; i < n; i++)
        open->kernel[i] = fitted->probability * weights[i + 1] / process->weights[i];
    cblas_dscal(n, -gain, weights + 1, 1);
    weights[n + 1] = gain;

    const Points first = points_view(&process->inputs, 0, 1);
    covariance_between(&open->covariance, &process->inputs, &first, process->cross, n);
    covariance_between(&open->covariance, &open->point, &first, process->cross + n, 1);
    weights[0] = open->kernel[0] - cblas_ddot(n + 1, process->cross, 1, weights + 1, 1);
}

bool open_process_kernel_at(const Fitted *fitted, int row, double *value) {
    const OpenProcess *open = fitted->open;
    const Points *inputs = &open->process.inputs;
    for (int i = 0; i < inputs->n; i++) {
        int d = 0;
        while (d < inputs->n_inputs &&
               points_column(inputs, d)[i] == points_column(&open->block, d)[row])
            d++;
        if (d == inputs->n_inputs) {
            *value = open->kernel[i];
            return true;
        }
    }
    return false;
}

marlik_status fitted_start_remainders(Fitted *fitted, int count, uint64_t seed) {
    OpenProcess *open = fitted->open;
    const Points *points = &fitted->process.rows.inputs;
    if (!is_exact(fitted))
        open->process = process_new(&fitted->pool, points->n, points->n_inputs, fitted->n_theta);
    open->draws = process_draws_new(&fitted->pool, points->n, points->n_inputs, count);
    PASS(pool_status(&fitted->pool));
    if (!is_exact(fitted))
        PASS(centres_lacking_process(&open->centres, &open->process));
    process_draws_start(&open->draws, &open->process, seed);
    return MARLIK_OK;
}

void fitted_remainders(const Fitted *fitted, double *remainders) {
    OpenProcess *open = fitted->open;
    process_draw(&open->draws, &open->block, remainders, NEW_ROWS);
    for (int row = 0; row < open->block.n; row++)
        cblas_dscal(open->draws.count, sqrt(open->lacking[row]), remainders + row, NEW_ROWS);
}

static marlik_status make_room(Fitted *fitted) {
    OpenProcess *open = fitted->open;
    const Process *process = &open->process;
    Points inputs = points_new(&fitted->pool, MAX_PROCESS_ROWS, process->inputs.n_inputs);
    open->targets = POOL_NEW(&fitted->pool, double, MAX_PROCESS_ROWS);
    open->weights = POOL_NEW(&fitted->pool, double, MAX_PROCESS_ROWS);
    PASS(pool_status(&fitted->pool));
    points_append(&inputs, &process->inputs, NULL, process->inputs.n);
    memcpy(open->targets, process->targets, sizeof(double) * inputs.n);
    memcpy(open->weights, process->weights, sizeof(double) * inputs.n);
    fitted->process.rows = (ProcessRows){inputs, open->targets, open->weights};
    return MARLIK_OK;
}

marlik_status open_process_collect(Fitted *fitted, const double *x, const double *t,
                                   const double *weights, int n_rows) {
    OpenProcess *open = fitted->open;
    Points *inputs = &fitted->process.rows.inputs;
    if (n_rows > MAX_PROCESS_ROWS - inputs->n)
        return MARLIK_TOO_LARGE;
    if (!open->targets)
        PASS(make_room(fitted));
    memcpy(open->targets + inputs->n, t, sizeof(double) * n_rows);
    memcpy(open->weights + inputs->n, weights, sizeof(double) * n_rows);
    process_add_points(&fitted->model.spec.process, fitted->scales, x, NEW_ROWS, n_rows, inputs);
    return MARLIK_OK;
}

/* t'Pt, where Pt is alpha times the dual weights, and beta c (t - w0) if alpha is infinite. */
static double misfit_of(const Fitted *fitted) {
    const Process *process = &fitted->open->process;
    const double *weights = fitted->posterior.weights;
    const double origin = fitted->intercept == MARLIK_INTERCEPT_FLAT ? weights[0] : 0;
    double sum = 0;
    for (int i = 0; i < process->inputs.n; i++) {
        const double t = process->targets[i] - origin;
        sum += t * (isinf(fitted->fit.alpha) ? fitted->fit.beta * process->weights[i] * t
                                             : fitted->fit.alpha * weights[i + 1]);
    }
    return sum;
}

marlik_status fitted_finish_rows(Fitted *fitted) {
    if (!fitted->open || !fitted->open->targets)
        return MARLIK_OK;
    const Process *process = &fitted->open->process;
    const double misfit = misfit_of(fitted), log_evidence = process->log_evidence;
    PASS(fit_rows(fitted));
    fitted->chi2 += misfit_of(fitted) - misfit;
    fitted->fit.log_evidence += process->log_evidence - log_evidence;
    fitted->model.size = fitted->model.n_basis = process->inputs.n;
    return MARLIK_OK;
}
