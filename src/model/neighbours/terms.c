/* A walk takes the later half of the rows from a tree of them all, the later half of the rest from
 * a tree of those, and so on. At least half of the rows that a search meets are then earlier. */
#include "model/neighbours/terms.h"

#include "covariance/pairs.h"

enum { LAST_TREE_ROWS = 128, AT_ONCE = 64 };

static NearProcess *finder_of(const TermWalk *walk) {
    return walk->process->guide ? walk->process->guide : walk->process;
}

/* False if the last tree is done. */
static bool plant_next(TermWalk *walk) {
    const int64_t n_all = walk->process->given.n_rows;
    TRY(!walk->has_begun || walk->first_key > 0);
    walk->n_halvings += walk->has_begun;
    walk->has_begun = true;
    const uint64_t end = ALL_KEYS >> walk->n_halvings;
    const int64_t n = near_process_plant(finder_of(walk), end);
    walk->first_key =
        walk->process->rows.n_rows >> walk->n_halvings > LAST_TREE_ROWS ? (uint32_t)(end / 2) : 0;
    walk->position = (int)(n * walk->part.first / n_all);
    walk->end = (int)(n * (walk->part.first + walk->part.count) / n_all);
    return true;
}

int terms_walk(TermWalk *walk, int most, Term *terms) {
    NearProcess *process = finder_of(walk);
    int count = 0;
    while (count < most && (walk->position < walk->end || plant_next(walk))) {
        if (walk->position == walk->end)
            continue;
        const int row = tree_row(process->tree, walk->position++);
        Eligible earlier = ANY_ROW;
        earlier.before = key_of_row(row);
        if (earlier.before < walk->first_key || earlier.before % walk->stride != 0)
            continue;
        int *rows = terms[count++].rows;
        row_view_points(&process->rows, &row, 1, &process->point);
        for (int i = tree_find(process->tree, &process->point, earlier, TERM_NEIGHBOURS, rows);
             i < TERM_ROWS; i++)
            rows[i] = row;
    }
    return count;
}

double *terms_work_new(Pool *pool, int n_inputs, int n_theta) {
    const int64_t vectors = TERM_FACTOR_SIZE + (int64_t)TERM_ROWS * n_inputs + 2 * (n_theta + 1);
    return POOL_NEW(pool, double, MAX_LANES *vectors + (int64_t)PAIRS_TILE * (n_inputs + n_theta));
}

void terms_add(TermSums *sums, const RowView *rows, const Term *terms, const Whitened *whitened,
               int count) {
    for (int i = 0; i < count; i++) {
        const Site site = row_view_site(rows, terms[i].rows[TERM_NEIGHBOURS]);
        const double c = site.weight, t = site.target;
        sums->n_rows += site.count;
        sums->weights += c;
        sums->log_weights += site.log_weights;
        sums->targets += c * t;
        sums->squares += c * t * t + site.scatter;
        sums->t_t += square(whitened[i].t) + site.scatter;
        sums->t_one += whitened[i].t * whitened[i].one;
        sums->one_one += square(whitened[i].one);
        sums->log_det += whitened[i].log_variance;
    }
}

void terms_sum(TermWalk *walk, double *work, TermSums *sums) {
    Term terms[AT_ONCE];
    Whitened whitened[AT_ONCE];
    for (int count = 0; (count = terms_walk(walk, AT_ONCE, terms)) > 0;) {
        LANES_PICK(terms_whiten)(walk->process, terms, count, work, whitened, NULL);
        terms_add(sums, &walk->process->rows, terms, whitened, count);
    }
}

Totals terms_totals(const TermSums *sums, marlik_intercept intercept) {
    return totals_of(intercept, llround(sums->n_rows), sums->weights, sums->log_weights,
                     sums->squares);
}

double terms_intercept(const TermSums *sums, const NearProcess *process) {
    return sums->t_one / (sums->one_one + process->lambda * process->firmness);
}

TunerValue terms_value(const TermSums *sums, const NearProcess *process) {
    return (TunerValue){fmax(sums->t_t - sums->t_one * terms_intercept(sums, process), 0),
                        sums->log_det};
}

double terms_intercept_log_det(const TermSums *sums, const NearProcess *process) {
    return process->firmness == 0 ? log(sums->one_one / sums->weights)
                                  : log1p(sums->one_one / (process->lambda * process->firmness));
}

double term_seconds(const Covariance *covariance, bool with_slopes) {
    const double pairs = (double)triangle(TERM_ROWS);
    const double value = 0.6e-6 + pairs * covariance_seconds(covariance);
    return with_slopes ? 2 * value + pairs * covariance->n_theta * 0.2e-9 : value;
}
