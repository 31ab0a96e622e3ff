#include "predict/update.h"

#include <math.h>
#include <string.h>

#include "base/status.h"

double *update_work_new(Pool *pool, const StoredModels *stored) {
    return POOL_NEW(pool, double, (int64_t)(stored_models_width(stored) + 1) * NEW_ROWS);
}

marlik_status update_add_rows(StoredModels *stored, const double *x, const double *t,
                              const double *weights, int n_rows, double *work) {
    double roots[NEW_ROWS], sum_log_weights = 0;
    for (int row = 0; row < n_rows; row++) {
        roots[row] = sqrt(weights[row]);
        sum_log_weights += log(weights[row]);
    }
    for (StoredModel *model = stored->models; model < stored->models + stored->n_models; model++) {
        const int64_t n_weights = model->posterior.n_weights;
        stored_model_evaluate(model, x, n_rows, work);
        memcpy(work + n_weights * NEW_ROWS, t, (size_t)n_rows * sizeof *t);
        for (int64_t j = 0; j <= n_weights; j++)
            for (int row = 0; row < n_rows; row++)
                work[j * NEW_ROWS + row] *= roots[row];
        PASS(posterior_add_rows(&model->posterior, work, n_rows, NEW_ROWS,
                                &model->fit.log_evidence));
        model->fit.log_evidence += sum_log_weights / 2;
        model->n += n_rows;
    }
    return MARLIK_OK;
}

marlik_status update_rank(StoredModels *stored, int *best_model) {
    StoredModel *models = stored->models;
    const int n_models = stored->n_models;
    double top = -INFINITY, total = 0;
    for (int m = 0; m < n_models; m++) {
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
