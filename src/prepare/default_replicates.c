/* The most replicates, of a few round numbers, that take no more than BUDGET. The seconds are
 * fixed formulas, so the choice is the same on any machine. */
#include "prepare/default_grid.h"

#include "linalg/rates.h"
#include "model/inducing/centres.h"

#define BUDGET 12.0
#define PRESENT_SHARE 0.632 /* of the rows, in a bootstrap draw */

static const int counts[] = {USUAL_REPLICATES, 100, 50, 20};

static double process_seconds(const ProcessSpec *process, int n_rows) {
    const CovarianceSpec spec = {process->form, process->smoothness, .n_inputs = process->n_inputs};
    Covariance covariance;
    return covariance_init(&covariance, &spec) == MARLIK_OK
               ? process_tune_seconds(&covariance, n_rows, true)
               : 0;
}

static double replicate_seconds(const Model *model, const Dataset *dataset) {
    const ModelSpec *spec = &model->spec;
    const double n_rows = (double)dataset->train->n_rows * (dataset->generated ? 1 : PRESENT_SHARE);
    if (model_is_process(model) && spec->process.exact)
        return process_seconds(&spec->process, (int)n_rows);
    const double smaller = fmin(model->n_basis, n_rows), larger = fmax(model->n_basis, n_rows);
    const double gram = level_3_seconds(larger * square(smaller), smaller + 1, 50);
    if (model_is_process(model) || !model_is_tuned(model))
        return gram + reduction_seconds(smaller, smaller);
    const ShrinkageShape shape = shrinkage_shape(model->outline, (int64_t)n_rows);
    return gram + shrinkage_type(spec->shrinkage)->seconds(&shape, true);
}

int default_replicates(const Grid *grid, const Dataset *dataset) {
    double seconds = 0;
    for (int m = 0; m < grid->n_models; m++)
        seconds += replicate_seconds(&grid->models[m], dataset);
    size_t choice = 0;
    while (choice + 1 < COUNT_OF(counts) && counts[choice] * seconds > BUDGET)
        choice++;
    return counts[choice];
}
