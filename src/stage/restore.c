#include "stage/restore.h"

bool job_restore(const Job *job, int model, const StageRemains *remains, Fitted *fitted,
                 Error *error) {
    *fitted = job_open(job, model, remains->context);
    fitted_set_evidence(fitted, remains->fit);
    if (model_reads_rows(&fitted->model) || (remains->weights && fitted->model.type->distributes))
        return fitted_restore(fitted, &(FitRemains){.weights = remains->weights}, error);
    if (job_design(job, model)->grouped)
        return fitted_take_rows(fitted, &fitted->train, error) &&
               fitted_restore(fitted, &(FitRemains){.factor = fitted->factor}, error);
    LOCAL_POOL pool = {0};
    Factor factor;
    return succeeded(factor_unpack_new(&pool, remains->order, remains->factor, &factor), error) &&
           fitted_restore(fitted, &(FitRemains){.factor = &factor}, error);
}
