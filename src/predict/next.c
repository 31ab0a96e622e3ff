#include "predict/next.h"

#include <cblas.h>
#include <float.h>
#include <stdlib.h>

#include "base/status.h"

/* Of a run's own variance, as the least noise. It keeps rounding from growing as C is lowered. */
#define JITTER 1e-8

/* A model less probable than this, beside the best, hardly changes the correlations. */
#define LEAST_SHARE 0.1

/* As a share of an input's range. */
#define LEAST_SPACING 0.02

typedef struct {
    int row;         /* among the candidates */
    double mean;     /* signed so that less is better; 0 for learning */
    double sd;       /* s before any choice */
    double variance; /* s^2 after the choices so far */
    double noise, score;
    enum { FREE, NEAR_A_RUN, TAKEN } state;
} Entrant;

typedef struct {
    Aim aim;
    const Candidates *candidates;
    JointPredictor *joint;
    double *x; /* a block */
    Random random;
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

static double best_so_far(const Chooser *self) {
    double best = INFINITY;
    for (const Entrant *each = self->entrants; each < self->entrants + self->n; each++)
        best = fmin(best, each->mean + sqrt(each->variance));
    return best;
}

static void score_improvements(Chooser *self) {
    const double best = best_so_far(self);
    for (Entrant *each = self->entrants; each < self->entrants + self->n; each++) {
        const double s = sqrt(each->variance), whole = sqrt(each->variance + each->noise);
        const double worth = each->variance / (whole * (whole + sqrt(each->noise)));
        each->score =
            s > 0 ? log(s) + log_improvement((best - each->mean) / s) + log(worth) : -INFINITY;
    }
}

/* A model that is too stiff takes its misfit for noise, and would ask for the same runs in every
 * round. So some are drawn at random: for learning in proportion to s^2, and for an optimum by a
 * draw of their result, with the noise and a margin. */
static void score_by_chance(Chooser *self) {
    enum { MARGIN = 3 };
    for (Entrant *each = self->entrants; each < self->entrants + self->n; each++) {
        const double reach = MARGIN * sqrt(each->variance + each->noise);
        each->score = self->aim == AIM_LEARN ? each->variance / -log(random_uniform(&self->random))
                                             : reach * random_normal(&self->random) - each->mean;
    }
}

/* Every fourth run, and the third too where the noise may well be misfit. */
static bool is_left_to_chance(int n_earlier, const Entrant *last) {
    return n_earlier % 4 == 3 || (n_earlier % 4 == 2 && last->noise > square(last->sd));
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

/* C among some entrants. The models give the correlations, and the sds are those of `predict`. */
typedef struct {
    int count, members[NEW_ROWS];
    JointPrediction joint;
    double scales[NEW_ROWS]; /* 1 / the sd in `joint` */
} Gathering;

static marlik_status gather(Chooser *self, Span one, Span other, Gathering *all) {
    double weights[NEW_ROWS] = {0};
    all->count = (int)(one.count + other.count);
    for (int i = 0; i < all->count; i++) {
        all->members[i] = (int)(i < one.count ? one.first + i : other.first + i - one.count);
        candidate_place(self->candidates, self->entrants[all->members[i]].row, self->x + i,
                        weights + i);
    }
    PASS(joint_predictor_run(self->joint, self->x, weights, all->count, &all->joint));
    for (int i = 0; i < all->count; i++) {
        const double variance = all->joint.covariance[i * (all->count + 1)];
        all->scales[i] = variance > 0 ? 1 / sqrt(variance) : 0;
    }
    return MARLIK_OK;
}

/* Writes column b to its members' places in a column of C. */
static void scatter(const Chooser *self, const Gathering *all, int b, double *column) {
    const double sd = self->entrants[all->members[b]].sd;
    for (int a = 0; a < all->count; a++) {
        const double correlation =
            all->scales[a] * all->joint.covariance[b * all->count + a] * all->scales[b];
        column[all->members[a]] =
            self->entrants[all->members[a]].sd * MAX(-1, MIN(correlation, 1)) * sd;
    }
}

static marlik_status fill_between(Chooser *self, Span one, Span other) {
    Gathering all;
    PASS(gather(self, one, other, &all));
    for (int b = 0; b < all.count; b++)
        scatter(self, &all, b, self->covariance + (int64_t)all.members[b] * self->n);
    return MARLIK_OK;
}

/* From every pair of half blocks. */
static marlik_status fill_whole_covariance(Chooser *self) {
    enum { HALF = NEW_ROWS / 2 };
    const Span all = {0, self->n};
    if (all.count > 0 && all.count <= HALF)
        return fill_between(self, all, (Span){0, 0});
    FOR_PARTS (one, all, HALF)
        FOR_PARTS (other, ((Span){0, one.first}), HALF)
            PASS(fill_between(self, one, other));
    return MARLIK_OK;
}

/* In small blocks, since all but one column of each is thrown away. */
static marlik_status fill_column(Chooser *self, int64_t index, double *column) {
    enum { BLOCK = 96 };
    FOR_PARTS (rows, ((Span){0, self->n}), BLOCK - 1) {
        Gathering all;
        PASS(gather(self, (Span){index, 1}, rows, &all));
        scatter(self, &all, 0, column);
    }
    return MARLIK_OK;
}

/* Lowers C for a run at this entrant, after n_earlier others. */
static marlik_status condition_on(Chooser *self, int64_t index, int64_t n_earlier) {
    const int n = self->n;
    double *fall = self->falls + n_earlier * n;
    if (self->covariance) {
        cblas_dcopy(n, self->covariance + index * n, 1, fall, 1);
    } else {
        PASS(fill_column(self, index, fall));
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

/* A run nearer than this to an earlier choice waits until no other is left. A model that is sure of
 * its optimum would otherwise put a whole batch on one spot, and learn nothing if it is wrong.
 *
 * Near an optimum, a bowl rises as distance^2, so this is where it rises above the noise. But the
 * batch may crowd out no more than half of the space, and for learning that alone counts. */
static double spacing_after(const Chooser *self, const Entrant *run, int count) {
    double least = INFINITY, greatest = -INFINITY;
    for (const Entrant *each = self->entrants; each < self->entrants + self->n; each++) {
        least = fmin(least, each->mean);
        greatest = fmax(greatest, each->mean);
    }
    int n_numbers = 0;
    for (int d = 0; d < self->candidates->n_inputs; d++)
        n_numbers += self->candidates->axes[d].n_levels == 0;
    const double blurred = greatest > least ? sqrt(sqrt(run->noise) / (greatest - least)) : 1;
    return fmin(fmax(blurred, LEAST_SPACING), pow(0.5 / count, 1.0 / MAX(n_numbers, 1)) / 2);
}

/* Takes the best of those that are left, and its copies with it. -1 if none is left. */
static int take_best(Chooser *self, int count) {
    Entrant *entrants = self->entrants;
    int best = 0;
    for (int i = 1; i < self->n; i++)
        best = by_score(&entrants[i], &entrants[best]) < 0 ? i : best;
    if (self->n == 0 || entrants[best].state == TAKEN)
        return -1;
    const double spacing = spacing_after(self, &entrants[best], count);
    for (Entrant *each = entrants; each < entrants + self->n; each++) {
        const double distance =
            candidates_distance(self->candidates, each->row, entrants[best].row);
        if (distance < spacing && each->state != TAKEN)
            each->state = distance == 0 ? TAKEN : NEAR_A_RUN;
    }
    return best;
}

marlik_status next_choose(const FittedSet *set, Aim aim, const Candidates *candidates, int count,
                          uint64_t seed, int *chosen, int *n_chosen) {
    LOCAL_POOL pool = {0};
    Chooser self = {aim, candidates, joint_predictor_new(&pool, set, LEAST_SHARE),
                    .x = POOL_NEW(&pool, double, (int64_t)set->n_inputs *NEW_ROWS),
                    .random = random_stream(seed, RANDOM_EVALUATION, -1, 1)};
    PASS(admit_entrants(&self, &pool, set));
    self.falls = POOL_NEW(&pool, double, (int64_t)self.n *count);
    self.covariance = aim == AIM_LEARN ? POOL_NEW(&pool, double, (int64_t)self.n *self.n) : NULL;
    PASS(pool_status(&pool));
    if (aim == AIM_LEARN)
        PASS(fill_whole_covariance(&self));
    const Entrant *last = NULL;
    for (*n_chosen = 0; *n_chosen < count;) {
        if (last && is_left_to_chance(*n_chosen, last))
            score_by_chance(&self);
        else
            (aim == AIM_LEARN ? score_learning : score_improvements)(&self);
        const int best = take_best(&self, count);
        if (best < 0)
            break;
        last = &self.entrants[best];
        chosen[(*n_chosen)++] = last->row;
        if (*n_chosen < count)
            PASS(condition_on(&self, best, *n_chosen - 1));
    }
    return MARLIK_OK;
}
