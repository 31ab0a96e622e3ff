#include "model/inducing/without.h"

#include <cblas.h>

#include "base/status.h"
#include "infer/fitter.h"
#include "model/dual/process_model.h"
#include "model/inducing/centres.h"

/* The first centres make a model of their own, on which the two are compared. */
enum { MOST_COMPARED = 1000 };

typedef struct {
    Points left; /* the centres, without the omitted inputs */
    Centres centres;
    CentreChoice choice;
    double *columns; /* [(1 + m) x (1 + m)] as in RotatedRows */
} Interpolation;

static Interpolation interpolation_new(Pool *pool, int m, int n_inputs) {
    return (Interpolation){points_new(pool, m, n_inputs), centres_new(pool, m, n_inputs),
                           centre_choice_new(pool, m, m, n_inputs),
                           POOL_NEW(pool, double, (int64_t)(m + 1) * (m + 1))};
}

/* F, into the columns past the constant's row and column. Centres that differed only in omitted
 * inputs now coincide, so F may have fewer columns than there are centres. */
static marlik_status find_features(const Fitted *self, const SmallerProcess *smaller,
                                   const Points *centres, const bool *omitted, Interpolation *work,
                                   int *n_features) {
    const int m = centres->n;
    Points left = work->left;
    Centres own = work->centres;
    left.n = m;
    left.n_inputs = 0;
    for (int input = 0; input < centres->n_inputs; input++)
        if (!omitted[process_column(&self->model.spec.process, input)])
            cblas_dcopy(m, points_column(centres, input), 1, points_column(&left, left.n_inputs++),
                        1);
    own.points.n_inputs = work->choice.candidates.n_inputs = left.n_inputs;
    Covariance covariance;
    PASS(process_tuned_covariance(&smaller->model, smaller->found, &covariance));
    PASS(centres_choose(&own, &covariance, &left, &work->choice));
    centres_features(&own, &left, work->columns + m + 2, m + 1, NULL);
    *n_features = own.points.n;
    return MARLIK_OK;
}

/* Takes F to L^-1 F, and then to the rotated rows of Psi L^-1 F. */
static marlik_status interpolate(const Fitted *self, const Points *centres, const Factor *whole,
                                 int n_features, Interpolation *work) {
    const int m = centres->n, ld = m + 1, order = whole->order;
    double *f = work->columns + ld + 1;
    Covariance covariance;
    PASS(process_tuned_covariance(&self->model, fitted_hyperparameters(self), &covariance));
    PASS(centres_set(&work->centres, &covariance, centres));
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, m, n_features, 1,
                work->centres.root, m, f, ld);
    work->columns[0] = 1;
    cblas_dtrmm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, ld,
                1 + n_features, 1, whole->r, order, work->columns, ld);
    return MARLIK_OK;
}

/* Into a factor that has room for every centre. */
static marlik_status factor_smaller(const Fitted *self, const SmallerProcess *smaller,
                                    const Points *centres, const Factor *whole, const bool *omitted,
                                    Factor *factor) {
    LOCAL_POOL pool = {0};
    Interpolation work = interpolation_new(&pool, centres->n, centres->n_inputs);
    FactorMaker maker = factor_maker_new(&pool, factor->order);
    PASS(pool_status(&pool));
    int n_features = 0;
    if (smaller->model.spec.process.n_inputs > 0)
        PASS(find_features(self, smaller, centres, omitted, &work, &n_features));
    PASS(interpolate(self, centres, whole, n_features, &work));
    RotatedRows rows = rotated_from_factor(whole, centres->n);
    rows.columns = work.columns;
    rows.ld = centres->n + 1;
    return factor_of_terms(&maker, &rows, NULL, n_features, NULL, factor);
}

bool inducing_without(const Fitted *self, const Points *centres, const Factor *factor,
                      const bool *omitted, double *log_evidence, Error *error) {
    LOCAL_POOL pool = {0};
    SmallerProcess smaller;
    bool is_settled = false;
    if (self->model.n_rows > TUNING_ROWS)
        TRY(process_try_without(&pool, self, GLANCE_ROWS, omitted, &smaller, &is_settled, error));
    TRY(is_settled ||
        process_try_without(&pool, self, TUNING_ROWS, omitted, &smaller, &is_settled, error));
    *log_evidence = smaller.log_evidence;
    if (is_settled)
        return true;
    const Points first = points_view(centres, 0, MIN(centres->n, MOST_COMPARED));
    Factor own = factor_new(&pool, factor_order(first.n));
    double with = 0, without = 0;
    TRY(succeeded(pool_status(&pool), error) &&
        succeeded(factor_smaller(self, &smaller, &first, factor, omitted, &own), error) &&
        succeeded(factor_evidence(&self->settings, &own, factor_basis(own.order), &without),
                  error) &&
        succeeded(factor_evidence(&self->settings, factor, first.n, &with), error));
    with += fitted_hyperparameters(self)->laplace;
    without += smaller.model.spec.process.n_inputs > 0 ? smaller.found->laplace : 0;
    *log_evidence = self->fit.log_evidence - (with - without);
    return true;
}

double inducing_without_seconds(const Model *model) {
    const double m = MIN(model->n_basis, MOST_COMPARED);
    return level_3_seconds(4 * m * m * m, m, 200) + qr_seconds(m, m) + 2 * reduction_seconds(m, m);
}

double inducing_without_bytes(const Model *model, const FitSettings *settings, Pool counter) {
    const int m = MIN(model->n_basis, MOST_COMPARED), order = factor_order(m);
    const double making = BYTES_OF(counter, interpolation_new, m, model->spec.process.n_inputs) +
                          BYTES_OF(counter, factor_maker_new, order);
    return BYTES_OF(counter, factor_new, order) +
           fmax(making, BYTES_OF(counter, fitter_new, settings, m));
}
