#include "predict/candidates.h"

#include "base/status.h"
#include "basis/scale.h"
#include "predict/effects/lattice.h"

/* Each of the best places is improved in rounds, by the best of some random moves. */
enum { N_SPREAD = MAX_LATTICE_POINTS, N_PLACES = 3, N_ROUNDS = 12, N_MOVES = 28 };
enum { N_NEAR = N_PLACES * N_ROUNDS * N_MOVES };

/* As shares of an input's range. */
#define RESOLUTION 1e-4
#define SHORTEST_MOVE 0.002
#define LONGEST_MOVE 0.3
#define APART 0.25 /* for two places to count as different */

typedef struct {
    const FittedSet *set;
    Aim aim;
    const double *fixed;
    Random random;
    Candidates *made;
    Prediction *predictions; /* of those, on the modelled scale */
} Proposer;

Candidates candidates_new(Pool *pool, const FittedSet *set) {
    marlik_scale *axes = POOL_NEW(pool, marlik_scale, set->n_inputs);
    for (int d = 0; axes && d < set->n_inputs; d++)
        axes[d] = fitted_set_axis(set, d);
    return (Candidates){.n_inputs = set->n_inputs, .axes = axes};
}

double candidates_distance(const Candidates *self, int one, int other) {
    const double *a = candidate_row(self, one), *b = candidate_row(self, other);
    double most = 0;
    for (int d = 0; d < self->n_inputs; d++) {
        const marlik_scale *axis = &self->axes[d];
        const double apart = fabs(scale_position(axis, a[d]) - scale_position(axis, b[d]));
        if (a[d] != b[d])
            most = fmax(most, axis->n_levels > 0 || isnan(apart) ? 1 : apart);
    }
    return most;
}

void candidate_place(const Candidates *self, int row, double *x, double *weight) {
    const double *cells = candidate_row(self, row);
    for (int64_t d = 0; d < self->n_inputs; d++)
        x[d * NEW_ROWS] = cells[d];
    *weight = cells[self->n_inputs];
}

marlik_status candidates_predict(const Candidates *self, Span rows, Predictor *predictor,
                                 Prediction *predictions) {
    LOCAL_POOL pool = {0};
    double *x = POOL_NEW(&pool, double, (int64_t)self->n_inputs *NEW_ROWS), weights[NEW_ROWS];
    PASS(pool_status(&pool));
    FOR_PARTS (part, rows, NEW_ROWS) {
        for (int i = 0; i < part.count; i++)
            candidate_place(self, (int)part.first + i, x + i, weights + i);
        predictor_run(predictor, x, NULL, weights, (int)part.count,
                      predictions + (part.first - rows.first), NULL);
    }
    return MARLIK_OK;
}

/* A number is rounded, so that a run's settings are short enough to type. */
static double value_at(const Proposer *self, int input, double position) {
    const int n_levels = fitted_set_levels(self->set, input);
    if (!isnan(self->fixed[input]))
        return self->fixed[input];
    if (n_levels > 0)
        return MIN((int)(position * n_levels), n_levels - 1);
    const FittedSet *set = self->set;
    const double value = fitted_set_value_at(set, input, &self->made->axes[input], position);
    const double unit =
        fitted_set_value_at(set, input, &self->made->axes[input], position + RESOLUTION) - value;
    double brief = position > 0 ? round_to_unit(value, unit) : value;
    if (set->input_is_whole && set->input_is_whole[input])
        brief = round(brief) + 0.0; /* never -0 */
    return fmin(fmax(brief, set->input_min[input]), set->input_max[input]);
}

static void add_lattice(Proposer *self, int *z) {
    Candidates *made = self->made;
    lattice_choose(N_SPREAD, made->n_inputs, z);
    for (int d = 0; d < made->n_inputs; d++) {
        const double shift = random_uniform(&self->random);
        for (int i = 0; i < N_SPREAD; i++)
            candidate_row(made, i)[d] =
                value_at(self, d, lattice_coordinate(N_SPREAD, z[d], shift, i));
    }
    made->count = N_SPREAD;
}

static bool is_better(const Proposer *self, int row, int than) {
    const double mean = self->predictions[row].mean;
    return than < 0 ? !isnan(mean) : self->aim * mean < self->aim * self->predictions[than].mean;
}

/* The best candidate that lies apart from the earlier places, or -1. */
static int find_place(const Proposer *self, const int *places, int n_places) {
    int best = -1;
    for (int row = 0; row < self->made->count; row++) {
        bool is_new = is_better(self, row, best);
        for (int k = 0; is_new && k < n_places; k++)
            is_new = candidates_distance(self->made, row, places[k]) > APART;
        best = is_new ? row : best;
    }
    return best;
}

/* A move changes every number, and now and then a level. */
static void add_move(Proposer *self, int from) {
    Candidates *made = self->made;
    const double *start = candidate_row(made, from);
    double *row = candidate_row(made, made->count++);
    const double length =
        SHORTEST_MOVE * pow(LONGEST_MOVE / SHORTEST_MOVE, random_uniform(&self->random));
    for (int d = 0; d < made->n_inputs; d++) {
        const marlik_scale *axis = &self->made->axes[d];
        if (axis->n_levels == 0)
            row[d] = value_at(
                self, d, scale_position(axis, start[d]) + length * random_normal(&self->random));
        else if (random_uniform(&self->random) < length)
            row[d] = value_at(self, d, random_uniform(&self->random));
        else
            row[d] = start[d];
    }
}

static marlik_status add_near_best(Proposer *self, Predictor *predictor) {
    Candidates *made = self->made;
    PASS(candidates_predict(made, (Span){0, made->count}, predictor, self->predictions));
    int places[N_PLACES], n_places = 0;
    while (n_places < N_PLACES && (places[n_places] = find_place(self, places, n_places)) >= 0)
        n_places++;
    for (int round = 0; round < N_ROUNDS; round++) {
        const Span moves = {made->count, n_places * N_MOVES};
        for (int i = 0; i < moves.count; i++)
            add_move(self, places[i / N_MOVES]);
        PASS(candidates_predict(made, moves, predictor, self->predictions + moves.first));
        for (int i = 0; i < moves.count; i++)
            if (is_better(self, (int)moves.first + i, places[i / N_MOVES]))
                places[i / N_MOVES] = (int)moves.first + i;
    }
    return MARLIK_OK;
}

marlik_status candidates_generate(Pool *pool, const FittedSet *set, Aim aim, const double *fixed,
                                  uint64_t seed, Candidates *self) {
    const int64_t most = N_SPREAD + N_NEAR;
    *self = candidates_new(pool, set);
    self->cells = POOL_NEW(pool, double, most *(set->n_inputs + 1));
    LOCAL_POOL scratch = {0};
    Proposer proposer = {set,   aim,
                         fixed, random_stream(seed, RANDOM_EVALUATION, -1, 0),
                         self,  POOL_NEW(&scratch, Prediction, most)};
    int *z = POOL_NEW(&scratch, int, set->n_inputs);
    Predictor *predictor = predictor_on_modelled_scale(&scratch, set);
    PASS(pool_status(pool));
    PASS(pool_status(&scratch));
    add_lattice(&proposer, z);
    return aim == AIM_LEARN ? MARLIK_OK : add_near_best(&proposer, predictor);
}
