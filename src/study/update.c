/* With prior mean m and precision beta T'T, the factor of [T 0] and the new rows
 * sqrt(c) [Phi, t - Phi m] is [T_new z; 0 r]. The mean moves by T_new^-1 z, and the log evidence by
 *
 *     sum (1/2) ln(beta c / 2 pi) - (beta/2) r^2 - ln |T_new| + ln |T|,
 *
 * which is ln p(new rows | old rows). */
#include "study/update.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/status.h"

struct Update {
    StoredModels *stored;
    Factor *factors; /* [n_models] */
    FactorWork work;
    double *rows; /* a block of [1 Phi t] for the widest model */
    int64_t n_rows;
    double sum_log_weights;
};

static void copy_square(int order, const double *from, int64_t ld_from, double *to, int64_t ld_to) {
    for (int j = 0; j < order; j++)
        memcpy(to + j * ld_to, from + j * ld_from, (size_t)(j + 1) * sizeof *to);
}

Update *update_new(Pool *pool, StoredModels *stored) {
    Update *update = POOL_NEW(pool, Update, 1);
    if (!update)
        return NULL;
    const int widest = stored_models_width(stored) + 1;
    *update = (Update){.stored = stored,
                       .factors = POOL_NEW(pool, Factor, stored->n_models),
                       .work = factor_work_new(pool, widest, NEW_ROWS),
                       .rows = POOL_NEW(pool, double, (int64_t)widest *NEW_ROWS)};
    for (int m = 0; m < stored->n_models && !pool->exhausted; m++) {
        const Posterior *prior = &stored->models[m].posterior;
        Factor *factor = &update->factors[m];
        *factor = factor_new(pool, prior->n_free + 1);
        factor->n_rows = prior->n_free;
        if (!pool->exhausted)
            copy_square(prior->n_free, prior->root, prior->n_free, factor->r, factor->order);
    }
    return pool->exhausted ? NULL : update;
}

marlik_status update_add_rows(Update *update, const double *x, const double *t,
                              const double *weights, int n_rows) {
    double roots[NEW_ROWS], residuals[NEW_ROWS];
    for (int row = 0; row < n_rows; row++) {
        roots[row] = sqrt(weights[row]);
        update->sum_log_weights += log(weights[row]);
    }
    update->n_rows += n_rows;
    for (int m = 0; m < update->stored->n_models && n_rows > 0; m++) {
        const StoredModel *model = &update->stored->models[m];
        const Posterior *prior = &model->posterior;
        stored_model_evaluate(model, x, n_rows, update->rows);
        memcpy(residuals, t, (size_t)n_rows * sizeof *t);
        cblas_dgemv(CblasColMajor, CblasNoTrans, n_rows, prior->n_weights, -1, update->rows,
                    NEW_ROWS, prior->weights, 1, 1, residuals, 1);
        double *rows = update->rows + (int64_t)prior->first_free * NEW_ROWS;
        memcpy(rows + (int64_t)prior->n_free * NEW_ROWS, residuals, (size_t)n_rows * sizeof *t);
        for (int64_t j = 0; j <= prior->n_free; j++)
            for (int row = 0; row < n_rows; row++)
                rows[j * NEW_ROWS + row] *= roots[row];
        PASS(factor_add_rows(&update->factors[m], rows, n_rows, NEW_ROWS, &update->work));
    }
    return MARLIK_OK;
}

static void finish_model(const Update *update, Factor *factor, StoredModel *model) {
    Posterior *posterior = &model->posterior;
    const int64_t n_free = posterior->n_free, order = factor->order;
    double *last = factor->r + n_free * order;
    double gain = ((double)update->n_rows * log(posterior->beta / (2 * M_PI)) +
                   update->sum_log_weights - posterior->beta * square(last[n_free])) /
                  2;
    for (int64_t j = 0; j < n_free; j++)
        gain -= log(fabs(factor->r[j * order + j] / posterior->root[j * n_free + j]));
    model->fit.log_evidence += gain;
    model->n += (double)update->n_rows;

    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, posterior->n_free, factor->r,
                factor->order, last, 1);
    cblas_daxpy(posterior->n_free, 1, last, 1, posterior->weights + posterior->first_free, 1);
    copy_square(posterior->n_free, factor->r, order, posterior->root, n_free);
}

marlik_status update_finish(Update *update, int *best_model) {
    StoredModel *models = update->stored->models;
    const int n_models = update->stored->n_models;
    double top = -INFINITY, total = 0;
    for (int m = 0; m < n_models; m++) {
        finish_model(update, &update->factors[m], &models[m]);
        if (!isfinite(models[m].fit.log_evidence))
            return MARLIK_NOT_FINITE;
        top = fmax(top, models[m].fit.log_evidence);
    }
    *best_model = -1;
    for (int m = 0; m < n_models; m++) {
        const double shortfall = top - models[m].fit.log_evidence;
        total += models[m].probability = exp(-shortfall);
        if (shortfall <= fmax(1e-9, 1e-12 * fabs(top)) &&
            (*best_model < 0 || models[m].model.n_basis < models[*best_model].model.n_basis))
            *best_model = m;
    }
    for (int m = 0; m < n_models; m++)
        models[m].probability /= total;
    return MARLIK_OK;
}
