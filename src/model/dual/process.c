/* An evaluation costs N^3, so a cold search starts on a sample of a few hundred rows, and doubles
 * it each time that it converges. It tries the other starts while the sample is small. */
#include "model/dual/process.h"

#include <string.h>

#include "base/status.h"

enum { FIRST_SAMPLE = 400, TWO_SCALE_SAMPLE = 1000 };

/* Past this, the last hundredths of a nat would take as long as all the rest. */
enum { MOST_POLISHED_ROWS = 500 };

ThetaStart process_restart(const Covariance *covariance, Restart restart, double typical_weight,
                           double *theta) {
    /* Each ln l and ln w is this far below its prior mean, and the noise has this share. */
    static const struct {
        double shorter, fainter, noise;
    } starts[] = {[SHORT_LENGTHS] = {2.5, 4, 1e-2}, [LITTLE_NOISE] = {1, 4, 3e-4}};
    for (int i = 0; i < covariance->n_theta; i++) {
        const CovarianceParameter *parameter = &covariance->parameters[i];
        theta[i] =
            parameter->prior_mean - (parameter->kind == PARAMETER_LENGTH   ? starts[restart].shorter
                                     : parameter->kind == PARAMETER_WEIGHT ? starts[restart].fainter
                                                                           : 0);
    }
    return (ThetaStart){.theta = theta, .lambda = starts[restart].noise * typical_weight};
}

Process process_new(Pool *pool, int max_rows, int n_inputs, int max_theta) {
    return (Process){
        .max_rows = max_rows,
        .model = dual_form_new(pool, max_rows, max_theta),
        .inputs = points_new(pool, max_rows, n_inputs),
        .targets = POOL_NEW(pool, double, max_rows),
        .weights = POOL_NEW(pool, double, max_rows),
        .cross = POOL_NEW(pool, double, (int64_t)max_rows *PROCESS_BLOCK),
        .work = POOL_NEW(pool, double, covariance_work_size(max_rows, max_theta)),
        .prior_values = POOL_NEW(pool, double, 3 * (int64_t)max_theta),
        .order = POOL_NEW(pool, int, max_rows),
    };
}

static void fill(void *context, const double *theta, double *k) {
    Process *process = context;
    covariance_set(&process->covariance, theta);
    covariance_among(&process->covariance, &process->inputs, k, process->inputs.n);
}

static void differentiate(void *context, double *w, const double *a, double *traces,
                          double *products) {
    Process *process = context;
    covariance_contract(&process->covariance, &process->inputs, w, process->inputs.n, a, traces,
                        products, process->work);
}

ThetaPrior process_theta_prior(const Covariance *covariance, double *room) {
    const int64_t n = covariance->n_theta;
    double *mean = room, *sd = room + n, *rate = room + 2 * n;
    for (int i = 0; i < n; i++) {
        const CovarianceParameter *parameter = &covariance->parameters[i];
        mean[i] = parameter->prior_mean;
        sd[i] = parameter->prior_sd;
        rate[i] = parameter->kind == PARAMETER_LENGTH ? -2 : parameter->kind != PARAMETER_SLANT;
    }
    return (ThetaPrior){covariance->n_theta, mean, sd, rate};
}

static CovarianceProvider provider_of(Process *process) {
    const ThetaPrior prior = process_theta_prior(&process->covariance, process->prior_values);
    return (CovarianceProvider){process, prior, fill, differentiate};
}

static RowTargets targets_of(const Process *process) {
    return (RowTargets){process->inputs.n, process->targets, process->weights};
}

/* Takes the first `count` of the rows that process->order lists. */
static void load_listed(Process *process, const ProcessRows *rows, int count) {
    for (int i = 0; i < count; i++) {
        process->targets[i] = rows->targets[process->order[i]];
        process->weights[i] = rows->weights ? rows->weights[process->order[i]] : 1;
    }
    process->inputs.n = 0;
    points_append(&process->inputs, &rows->inputs, process->order, count);
}

/* Lists the rows that have weight, and takes them all. */
static marlik_status load_rows(Process *process, const ProcessRows *rows) {
    int count = 0;
    for (int i = 0; i < rows->inputs.n; i++) {
        if (rows->weights && rows->weights[i] == 0)
            continue;
        if (count == process->max_rows)
            return MARLIK_TOO_LARGE;
        process->order[count++] = i;
    }
    load_listed(process, rows, count);
    return count > 0 ? MARLIK_OK : MARLIK_BAD_ARGUMENT;
}

marlik_status process_fit(Process *process, const Covariance *covariance, const ProcessRows *rows,
                          const marlik_prior *prior) {
    process->covariance = *covariance;
    process->prior = *prior;
    PASS(load_rows(process, rows));
    const CovarianceProvider provider = provider_of(process);
    const RowTargets targets = targets_of(process);
    return dual_form_fit(process->model, &provider, &targets, prior, process->covariance.theta,
                         &process->log_evidence);
}

static marlik_status search(Process *process, const marlik_prior *prior, const ThetaStart *start,
                            ThetaOptimum *tuned) {
    const CovarianceProvider provider = provider_of(process);
    const RowTargets targets = targets_of(process);
    if (process->squares && !process->inputs.squares)
        covariance_measure(&process->covariance, &process->inputs, process->squares);
    ThetaStart limited = *start;
    limited.least_noise = process->least_noise;
    PASS(dual_form_tune(process->model, &provider, &targets, prior, &limited, tuned));
    covariance_set(&process->covariance, tuned->theta);
    tuned->theta = process->covariance.theta;
    return MARLIK_OK;
}

static double typical_weight(const Process *process) {
    double sum = 0;
    for (int i = 0; i < process->inputs.n; i++)
        sum += log(process->weights[i]);
    return exp(sum / process->inputs.n);
}

/* Keeps the better end in `tuned`. The model may be left fitted at the other. */
static marlik_status search_again(Process *process, const marlik_prior *prior, Restart restart,
                                  ThetaOptimum *tuned) {
    Covariance *covariance = &process->covariance;
    double first_theta[MAX_COVARIANCE_THETA], theta[MAX_COVARIANCE_THETA];
    memcpy(first_theta, covariance->theta, sizeof(double) * covariance->n_theta);
    ThetaOptimum second;
    ThetaStart start = process_restart(covariance, restart, typical_weight(process), theta);
    start.leeway = ROUGH_LEEWAY;
    PASS(search(process, prior, &start, &second));
    if (second.score > tuned->score)
        *tuned = second;
    else
        covariance_set(covariance, first_theta);
    return MARLIK_OK;
}

static int count_halvings(int n_rows, int most) {
    int count = 0;
    while (n_rows >> count > most)
        count++;
    return count;
}

/* What a second scale finds may show only among many rows. */
static int little_noise_halvings(const Covariance *covariance, int n_rows) {
    const bool two_scales = covariance->n_terms > 1 && covariance->terms[1].kind == TERM_RADIAL;
    return count_halvings(n_rows, two_scales ? TWO_SCALE_SAMPLE : FIRST_SAMPLE);
}

static marlik_status search_cold(Process *process, const ProcessRows *rows,
                                 const marlik_prior *prior, double leeway, ThetaOptimum *tuned) {
    const int n = process->inputs.n, first = count_halvings(n, FIRST_SAMPLE);
    const int second = little_noise_halvings(&process->covariance, n);
    ThetaStart start = {0};
    shuffle_rows(process->order, n);
    const int last = second > 0 ? 1 : 0; /* all the rows get a rough round only for that restart */
    for (int halvings = first; halvings >= last; halvings--) {
        if (halvings > 0)
            load_listed(process, rows, n >> halvings);
        else
            PASS(load_rows(process, rows));
        start.leeway = ROUGH_LEEWAY;
        PASS(search(process, prior, &start, tuned));
        if (halvings == first)
            PASS(search_again(process, prior, SHORT_LENGTHS, tuned));
        if (halvings == second)
            PASS(search_again(process, prior, LITTLE_NOISE, tuned));
        start = tuner_warm_start(tuned);
    }
    if (second > 0)
        PASS(load_rows(process, rows));
    start.leeway = fmax(leeway, n > MOST_POLISHED_ROWS ? USUAL_LEEWAY / 2 : 0);
    return search(process, prior, &start, tuned);
}

marlik_status process_tune(Process *process, const Covariance *covariance, const ProcessRows *rows,
                           const marlik_prior *prior, const ThetaStart *start,
                           ThetaOptimum *tuned) {
    process->covariance = *covariance;
    process->least_noise = start->least_noise;
    PASS(load_rows(process, rows));
    PASS(start->theta || start->held ? search(process, prior, start, tuned)
                                     : search_cold(process, rows, prior, start->leeway, tuned));
    process->prior =
        (marlik_prior){prior->intercept, tuned->evidence.alpha, .beta = tuned->evidence.beta};
    process->log_evidence = tuned->evidence.log_evidence - tuned->laplace;
    return MARLIK_OK;
}

void process_predict(Process *process, const Points *points, double *means, double *variances) {
    double own[PROCESS_BLOCK];
    own[0] = covariance_at_zero(&process->covariance);
    for (int i = 1; i < PROCESS_BLOCK; i++)
        own[i] = own[0];
    for (int first = 0; first < points->n; first += PROCESS_BLOCK) {
        const Points block = points_view(points, first, MIN(PROCESS_BLOCK, points->n - first));
        covariance_between(&process->covariance, &process->inputs, &block, process->cross,
                           process->inputs.n);
        dual_form_predict(process->model, process->cross, block.n, own, means + first,
                          variances ? variances + first : NULL);
    }
}

void process_equivalent_kernel(const Process *process, const Points *points, double *out) {
    covariance_between(&process->covariance, &process->inputs, points, out, process->inputs.n);
    dual_form_kernel(process->model, out, points->n);
}

static double evaluation_seconds(const Covariance *covariance, int n_rows) {
    return dual_form_seconds(n_rows, covariance->n_theta) +
           1.5 * square(n_rows) * covariance_seconds(covariance);
}

double process_tune_seconds(const Covariance *covariance, int n_rows, bool warm) {
    const int first = warm ? 0 : count_halvings(n_rows, FIRST_SAMPLE);
    const int second = little_noise_halvings(covariance, n_rows);
    double seconds = 0;
    for (int k = 0; k <= first; k++) {
        const int cold = warm ? 0 : (2 * (k == first) + (k == second)) * tuner_evaluations(false);
        seconds += (cold + tuner_evaluations(true)) * evaluation_seconds(covariance, n_rows >> k);
    }
    return seconds;
}

double process_predict_seconds(const Covariance *covariance, int n_rows) {
    return n_rows * (covariance_seconds(covariance) + n_rows / 40e9);
}
