#include "study/stored_model.h"

void stored_models_free(StoredModels *stored) {
    for (int m = 0; m < stored->n_models; m++)
        marlik_basis_free(stored->models[m].basis);
    pool_release(&stored->pool);
    *stored = (StoredModels){0};
}
