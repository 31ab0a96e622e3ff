#include "predict/next.h"

#include <cblas.h>
#include <float.h>
#include <stdlib.h>

#include "base/status.h"

/* Of a run's own variance, as the least noise. It keeps rounding from growing as C is lowered. */
#define JITTER 1e-8

/* A run this near an earlier choice waits until no other is left. A model that is sure of its
 * optimum would otherwise put a whole batch on one spot, and learn nothing if it is wrong. */
#define CROWDED 0.02

typedef struct {
    int row;         /* among the candidates */
    double mean, sd; /* signed so that less is better; the function's sd before any choice */
    double variance; /* s^2 after the choices so far */
    double noise, score;
    enum { FREE, NEAR_A_RUN, TAKEN } state;
} Entrant;

typedef struct {
    Aim aim;
    const Candidates *candidates;
    JointPredictor *joint;
    double *x; /* a block */
    int n;
    Entrant *entrants;
    double *covariance; /* [n x n] for learning; C after the choices so far */
    double *falls;      /* [n x count] each choice lowers C by its column's outer product */
} Chooser;

/* ---- Scores ---- */

/* ln(z Phi(z) + phi(z)). Far below 0 that cancels, and then underflows. */
static double log_improvement(double z) {
    const double log_density = -square(z) / 2 - log(2 * M_PI) / 2;
    if (z < -20)
        return log_density - log(square(z) + 3);
    return log(z * erfc(-z / M_SQRT2) / 2 + exp(log_density));
}

static void score_improvements(Chooser *self) {
    Entrant *const end = self->entrants + self->n;
    double best = INFINITY;
    for (const Entrant *each = self->entrants; each < end; each++)
        best = fmin(best, each->mean + sqrt(each->variance));
    for (Entrant *each = self->entrants; each < end; each++) {
        const double s = sqrt(each->variance), whole = sqrt(each->variance + each->noise);
        const double worth = each->variance / (whole * (whole + sqrt(each->noise)));
        each->score =
            s > 0 ? log(s) + log_improvement((best - each->mean) / s) + log(worth) : -INFINITY;
    }
}

static void score_learning(Chooser *self) {
    for (int64_t i = 0; i < self->n; i++) {
        Entrant *each = &self->entrants[i];
        const double *column = self->covariance + i * self->n;
        each->score = cblas_ddot(self->n, column, 1, column, 1) / (each->variance + each->noise);
    }
}

static int by_score(const void *left, const void *right) {
    const Entrant *a = left, *b = right;
    if (a->state != b->state)
        return (int)a->state - (int)b->state;
    if (a->score != b->score)
        return a->score < b->score ? 1 : -1;
    return a->mean != b->mean ? (a->mean > b->mean) - (a->mean < b->mean) : a->row - b->row;
}

/* ---- The covariance ---- */

/* C between two spans of entrants that fit one block together, into out (one x other). The models
 * give the correlations, and the sds are those of `predict`. */
static marlik_status fill_covariance(Chooser *self, Span one, Span other, double *out) {
    const Entrant *entrants[NEW_ROWS];
    double weights[NEW_ROWS] = {0}, scales[NEW_ROWS];
    const int n_one = (int)one.count, count = n_one + (int)other.count;
    for (int i = 0; i < count; i++) {
        entrants[i] = &self->entrants[i < n_one ? one.first + i : other.first + i - n_one];
        candidate_place(self->candidates, entrants[i]->row, self->x + i, weights + i);
    }
    JointPrediction joint;
    PASS(joint_predictor_run(self->joint, self->x, weights, count, &joint));
    for (int i = 0; i < count; i++) {
        const double variance = joint_covariance_at(&joint, i, i);
        scales[i] = variance > 0 ? 1 / sqrt(variance) : 0;
    }
    for (int b = n_one; b < count; b++)
        for (int a = 0; a < n_one; a++) {
            const double correlation = scales[a] * joint_covariance_at(&joint, a, b) * scales[b];
            out[(int64_t)(b - n_one) * self->n + a] =
                entrants[a]->sd * fmax(-1, fmin(correlation, 1)) * entrants[b]->sd;
        }
    return MARLIK_OK;
}

static marlik_status fill_whole_covariance(Chooser *self) {
    const int64_t n = self->n;
    FOR_PARTS (columns, ((Span){0, n}), NEW_ROWS / 2)
        FOR_PARTS (rows, ((Span){columns.first, n - columns.first}), NEW_ROWS / 2)
            PASS(fill_covariance(self, rows, columns,
                                 self->covariance + columns.first * n + rows.first));
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < j; i++)
            self->covariance[j * n + i] = self->covariance[i * n + j];
    return MARLIK_OK;
}

/* Lowers C for a run at this entrant, after n_earlier others. */
static marlik_status condition_on(Chooser *self, int64_t index, int64_t n_earlier) {
    const int n = self->n;
    double *fall = self->falls + n_earlier * n;
    if (self->covariance) {
        cblas_dcopy(n, self->covariance + index * n, 1, fall, 1);
    } else {
        FOR_PARTS (rows, ((Span){0, n}), NEW_ROWS - 1)
            PASS(fill_covariance(self, rows, (Span){index, 1}, fall + rows.first));
        cblas_dgemv(CblasColMajor, CblasNoTrans, n, (int)n_earlier, -1, self->falls, n,
                    self->falls + index, n, 1, fall, 1);
    }
    const Entrant *run = &self->entrants[index];
    const double scale = 1 / sqrt(run->variance + run->noise);
    for (int i = 0; i < n; i++) {
        Entrant *each = &self->entrants[i];
        const double most = sqrt(each->variance); /* which only rounding would pass */
        fall[i] = fmax(-most, fmin(scale * fall[i], most));
        each->variance = fmax(each->variance - square(fall[i]), 0);
    }
    if (self->covariance)
        cblas_dger(CblasColMajor, n, n, -1, fall, 1, fall, 1, self->covariance, n);
    return MARLIK_OK;
}

/* ---- Choosing ---- */

/* Those with a prediction, and no more than the limit. */
static marlik_status admit_entrants(Chooser *self, Pool *pool, const FittedSet *set) {
    const int count = self->candidates->count;
    Predictor *predictor = predictor_on_modelled_scale(pool, set);
    Prediction *predictions = POOL_NEW(pool, Prediction, count);
    int *order = POOL_NEW(pool, int, count);
    self->entrants = POOL_NEW(pool, Entrant, count);
    PASS(pool_status(pool));
    PASS(candidates_predict(self->candidates, (Span){0, count}, predictor, predictions));
    for (int row = 0; row < count; row++)
        order[row] = row;
    shuffle_rows(order, count);
    for (int i = 0; i < count; i++) {
        const Prediction *own = &predictions[order[i]];
        const double variance = square(own->sd_model);
        const double noise = fmax(square(own->sd) - variance, JITTER * variance + DBL_MIN);
        if (isfinite(own->mean) && isfinite(square(own->sd)))
            self->entrants[self->n++] =
                (Entrant){order[i], self->aim * own->mean, own->sd_model, variance, .noise = noise};
    }
    if (self->aim != AIM_LEARN) {
        score_improvements(self);
        qsort(self->entrants, (size_t)self->n, sizeof(Entrant), by_score);
    }
    self->n = MIN(self->n, self->aim == AIM_LEARN ? MAX_TO_LEARN : MAX_TO_OPTIMISE);
    return MARLIK_OK;
}

/* Takes the best of those that are left, and its copies with it. -1 if none is left. */
static int take_best(Chooser *self) {
    Entrant *entrants = self->entrants;
    int best = 0;
    for (int i = 1; i < self->n; i++)
        best = by_score(&entrants[i], &entrants[best]) < 0 ? i : best;
    if (self->n == 0 || entrants[best].state == TAKEN)
        return -1;
    for (Entrant *each = entrants; each < entrants + self->n; each++) {
        const double distance =
            candidates_distance(self->candidates, each->row, entrants[best].row);
        if (distance < CROWDED && each->state != TAKEN)
            each->state = distance == 0 ? TAKEN : NEAR_A_RUN;
    }
    return best;
}

marlik_status next_choose(const FittedSet *set, Aim aim, const Candidates *candidates, int count,
                          int *chosen, int *n_chosen) {
    LOCAL_POOL pool = {0};
    Chooser self = {aim, candidates, joint_predictor_new(&pool, set),
                    .x = POOL_NEW(&pool, double, (int64_t)set->n_inputs *NEW_ROWS)};
    PASS(admit_entrants(&self, &pool, set));
    self.falls = POOL_NEW(&pool, double, (int64_t)self.n *count);
    self.covariance = aim == AIM_LEARN ? POOL_NEW(&pool, double, (int64_t)self.n *self.n) : NULL;
    PASS(pool_status(&pool));
    if (aim == AIM_LEARN)
        PASS(fill_whole_covariance(&self));
    for (*n_chosen = 0; *n_chosen < count;) {
        (aim == AIM_LEARN ? score_learning : score_improvements)(&self);
        const int best = take_best(&self);
        if (best < 0)
            break;
        chosen[(*n_chosen)++] = self.entrants[best].row;
        if (*n_chosen < count)
            PASS(condition_on(&self, best, *n_chosen - 1));
    }
    return MARLIK_OK;
}
