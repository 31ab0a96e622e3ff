#include "model/types.h"

/* A model has the first type that suits it. To add one, write its file and list it here. */
#define MODEL_TYPES(ROW)                                                                           \
    ROW(process_type)                                                                              \
    ROW(neighbours_type)                                                                           \
    ROW(inducing_type)                                                                             \
    ROW(shrunk_dual_type)                                                                          \
    ROW(shrunk_type)                                                                               \
    ROW(span_type)                                                                                 \
    ROW(plain_type)

#define DECLARATION(type) extern const ModelType type;
#define ADDRESS(type) &(type),
MODEL_TYPES(DECLARATION)
static const ModelType *const types[] = {MODEL_TYPES(ADDRESS)};

void model_find_type(Model *model) {
    size_t row = 0;
    while (row + 1 < COUNT_OF(types) && !types[row]->suits(model))
        row++;
    model->type = types[row];
    model->type->shape(model);
}

void model_choose_type(Model *model) {
    const ModelSpec *spec = &model->spec;
    model->is_dual = model->n_basis >= model->n_rows &&
                     (spec->is_process || spec->shrinkage != SHRINKAGE_UNIFORM || model->may_span);
    model_find_type(model);
}
