/* The neighbours depend on theta, so a cold search finds them again as it goes, in rounds on ever
 * more terms. w0 is at its likeliest: among so many terms, integrating it out would not move theta.
 */
#include "model/neighbours/tuning.h"

#include <cblas.h>
#include <float.h>
#include <string.h>

#include "base/status.h"
#include "model/dual/process.h"

/* A sample is random in size, so there is room for more than the mean. */
enum { TERMS_ROOM = 2 * MOST_TERMS, AT_ONCE = 256, ROUNDED_ROWS = 512 };

#define EMPHASIS_CHARGE 3.0 /* nats for each departure from the plain distance */

enum { LAST_ROUND = 2, FIRST_TERMS = 500 };

static double round_terms(int round, double n_rows) {
    const double last = tuning_terms(n_rows);
    return round == LAST_ROUND
               ? last
               : fmin(round == 0 ? FIRST_TERMS : fmax(last / 4, 2 * FIRST_TERMS), last);
}

struct TermTuner {
    Tuner *tuner;
    NearProcess *process;
    marlik_intercept intercept;
    int n_terms;
    Term *terms;
    Whitened *whitened;
    TermSums sums;
    double *work, *p, *q;
    double *common; /* sum z^2 p */
    double *prior_values;
};

TermTuner *term_tuner_new(Pool *pool, int n_inputs, int max_theta) {
    const TermTuner parts = {.tuner = tuner_new(pool, max_theta),
                             .terms = POOL_NEW(pool, Term, TERMS_ROOM),
                             .whitened = POOL_NEW(pool, Whitened, TERMS_ROOM),
                             .work = terms_work_new(pool, n_inputs, max_theta),
                             .p = POOL_NEW(pool, double, (int64_t)AT_ONCE *(max_theta + 1)),
                             .q = POOL_NEW(pool, double, (int64_t)AT_ONCE *(max_theta + 1)),
                             .common = POOL_NEW(pool, double, max_theta + 1),
                             .prior_values = POOL_NEW(pool, double, 3 * (int64_t)max_theta)};
    return POOL_COPY(pool, parts);
}

static double mean_weight(const TermTuner *self) {
    return self->sums.weights / self->sums.n_rows;
}

static double typical_weight(const TermTuner *self) {
    return exp(self->sums.log_weights / self->sums.n_rows);
}

static double signal_of(const TermTuner *self) {
    return mean_weight(self) * covariance_at_zero(&self->process->covariance);
}

static PriorScale prepare(void *context, const double *theta) {
    TermTuner *self = context;
    Covariance *covariance = &self->process->covariance;
    covariance_set(covariance, theta);
    const double trace = ROUNDED_ROWS * covariance_at_zero(covariance);
    const double term_weight = typical_weight(self) * self->sums.n_rows / self->n_terms;
    return (PriorScale){signal_of(self), 8 * DBL_EPSILON * trace * term_weight};
}

static TunerValue value(void *context, double lambda) {
    TermTuner *self = context;
    NearProcess *process = self->process;
    near_process_set_noise(process, lambda, self->intercept);
    LANES_PICK(terms_whiten)(process, self->terms, self->n_terms, self->work, self->whitened, NULL);
    self->sums = (TermSums){0};
    terms_add(&self->sums, &process->rows, self->terms, self->whitened, self->n_terms);
    return terms_value(&self->sums, process);
}

/* dS = -sum z (z p + 2 q), dD = sum p, and the average information is sum z^2 p p' + 2 q q'. */
static void add_slopes(TermTuner *self, Span part, double w0, TunerSlopes *out) {
    const int size = self->process->covariance.n_theta + 1, n = (int)part.count;
    Whitened *whitened = self->whitened + part.first;
    LANES_PICK(terms_whiten)
    (self->process, self->terms + part.first, n, self->work, whitened,
     &(TermSlopes){w0, self->p, self->q});
    for (int64_t i = 0; i < n; i++) {
        const double z = whitened[i].t - w0 * whitened[i].one;
        double *p = self->p + i * size;
        for (int x = 0; x < size; x++) {
            out->penalty[x] += p[x];
            p[x] *= z;
            self->common[x] += z * p[x];
            out->misfit[x] -= z * (p[x] + 2 * self->q[i * size + x]);
        }
    }
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, size, n, 1, self->p, size, 1,
                out->information, size);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, size, n, 2, self->q, size, 1,
                out->information, size);
}

static marlik_status slopes(void *context, TunerSlopes *out) {
    TermTuner *self = context;
    const NearProcess *process = self->process;
    const Covariance *covariance = &process->covariance;
    const int last = covariance->n_theta;
    const double w0 = terms_intercept(&self->sums, process);
    memset(out->misfit, 0, sizeof(double) * (last + 1));
    memset(out->penalty, 0, sizeof(double) * (last + 1));
    memset(self->common, 0, sizeof(double) * (last + 1));
    memset(out->information, 0, sizeof(double) * (last + 1) * (last + 1));
    FOR_PARTS (part, ((Span){0, self->n_terms}), AT_ONCE)
        add_slopes(self, part, w0, out);
    if (self->intercept == MARLIK_INTERCEPT_SHARED)
        out->misfit[last] += process->lambda * square(w0);
    /* The tuner takes out the part that beta can follow as dS dS' / S. Here that part is of sum
     * z^2 p, and what is left stays positive definite only if the two are exchanged. */
    const double share = 1 / (terms_value(&self->sums, process).misfit + DBL_MIN);
    cblas_dsyr(CblasColMajor, CblasLower, last + 1, -share, self->common, 1, out->information,
               last + 1);
    cblas_dsyr(CblasColMajor, CblasLower, last + 1, share, out->misfit, 1, out->information,
               last + 1);
    out->gamma = fmax(-out->penalty[last], 0);

    const double variance = process->lambda + signal_of(self);
    for (int x = 0; x < last; x++)
        if (covariance->parameters[x].kind == PARAMETER_WEIGHT)
            out->penalty[x] += mean_weight(self) * covariance->values[x] / variance;
    out->penalty[last] -= signal_of(self) / variance;
    return MARLIK_OK;
}

TunerObjective term_tuner_objective(TermTuner *self, NearProcess *process, double n_terms,
                                    marlik_intercept intercept) {
    const RowView *rows = &process->rows;
    TermWalk walk = {process,
                     {0, process->given.n_rows},
                     .stride = (uint32_t)MAX(lround((double)rows->n_rows / n_terms), 1)};
    self->process = process;
    self->intercept = intercept;
    self->n_terms = terms_walk(&walk, TERMS_ROOM, self->terms);
    self->sums = (TermSums){0};
    terms_add(&self->sums, rows, self->terms, self->whitened, self->n_terms);
    const double mean =
        intercept == MARLIK_INTERCEPT_FLAT ? self->sums.targets / self->sums.weights : 0;
    double total = 0;
    for (int i = 0; i < self->n_terms; i++) {
        const Site site = row_view_site(rows, self->terms[i].rows[TERM_NEIGHBOURS]);
        total += site.weight * square(site.target - mean) + site.scatter;
    }
    return (TunerObjective){self,  terms_totals(&self->sums, intercept), total, prepare, value,
                            slopes};
}

/* Of the given start and the first n_restarts others, keeps the best end in `tuned`. */
static marlik_status search(TermTuner *self, const TunerObjective *objective,
                            const marlik_prior *prior, ThetaStart start, int n_restarts,
                            ThetaOptimum *tuned) {
    Covariance *covariance = &self->process->covariance;
    const ThetaPrior theta_prior = process_theta_prior(covariance, self->prior_values);
    double best[MAX_COVARIANCE_THETA], theta[MAX_COVARIANCE_THETA];
    for (int tried = 0; tried <= n_restarts; tried++) {
        if (tried > 0) {
            start.lambda =
                process_restart(covariance, tried - 1, typical_weight(self), theta).lambda;
            start.theta = theta;
        }
        ThetaOptimum end;
        PASS(tuner_maximise(self->tuner, objective, &theta_prior, prior, &start, &end));
        if (tried == 0 || end.score > tuned->score) {
            *tuned = end;
            memcpy(best, end.theta, sizeof(double) * covariance->n_theta);
        }
    }
    covariance_set(covariance, best);
    tuned->theta = covariance->theta;
    return MARLIK_OK;
}

/* Any neighbours give a proper density, so the evidence can choose the distance too. */
static marlik_status choose_emphasis(TermTuner *self, NearProcess *process,
                                     const marlik_prior *prior, ThetaStart start) {
    const int possible = covariance_emphases(&process->covariance);
    double theta[MAX_COVARIANCE_THETA], best = -INFINITY;
    start.theta = memcpy(theta, start.theta, sizeof(double) * process->covariance.n_theta);
    start.held = true;
    int chosen = 0;
    for (int emphasis = 0; possible > 0 && emphasis <= possible; emphasis++) {
        if (emphasis & ~possible)
            continue;
        process->emphasis = emphasis;
        const TunerObjective objective = term_tuner_objective(
            self, process, round_terms(1, process->rows.n_rows), prior->intercept);
        ThetaOptimum end;
        PASS(search(self, &objective, prior, start, 0, &end));
        const double score = end.score - EMPHASIS_CHARGE * __builtin_popcount(emphasis);
        if (score > best) {
            best = score;
            chosen = emphasis;
        }
    }
    process->emphasis = chosen;
    return MARLIK_OK;
}

marlik_status term_tuner_run(TermTuner *self, NearProcess *process, const marlik_prior *prior,
                             const ThetaStart *start, ThetaOptimum *tuned) {
    ThetaStart next = *start;
    for (int round = start->theta ? LAST_ROUND : 0; round <= LAST_ROUND; round++) {
        if (round > 0 && !start->theta)
            PASS(choose_emphasis(self, process, prior, next));
        const TunerObjective objective = term_tuner_objective(
            self, process, round_terms(round, process->rows.n_rows), prior->intercept);
        next.leeway = round < LAST_ROUND ? ROUGH_LEEWAY : USUAL_LEEWAY;
        PASS(search(self, &objective, prior, next, round == 0 ? N_RESTARTS : 0, tuned));
        next = tuner_warm_start(tuned);
        next.least_noise = start->least_noise;
    }
    near_process_set_noise(process, next.lambda, prior->intercept);
    return MARLIK_OK;
}

double term_tuner_seconds(const Covariance *covariance, double n_rows, bool warm) {
    const double evaluation = term_seconds(covariance, false) + term_seconds(covariance, true);
    double seconds = 0;
    for (int round = warm ? LAST_ROUND : 0; round <= LAST_ROUND; round++)
        seconds +=
            8 * tree_plant_seconds(n_rows) +
            round_terms(round, n_rows) *
                (tree_find_seconds(covariance->n_inputs, TERM_NEIGHBOURS) +
                 (round > 0 ? 1 : 1 + N_RESTARTS) * tuner_evaluations(round > 0) * evaluation);
    return seconds;
}
