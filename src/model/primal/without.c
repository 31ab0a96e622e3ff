#include "model/primal/without.h"

#include "infer/fitter.h"

typedef struct {
    Fitted *fitted;
    Pool *pool;
    marlik_basis *basis;
    bool same_basis; /* as the model's, so that its factor serves */
    int n_terms, *terms;
} Omission;

/* Every term of a tensor part has every input, so the part itself must lose it. */
static bool choose_terms(Omission *self, int input, Error *error) {
    Model model = self->fitted->model;
    const ModelSpec *spec = &self->fitted->model.spec;
    marlik_part *parts = POOL_NEW(self->pool, marlik_part, spec->n_parts);
    model.spec.parts = parts;
    self->terms = POOL_NEW(self->pool, int, model.n_basis);
    self->same_basis = true;
    for (int p = 0; p < spec->n_parts && !self->pool->exhausted; p++) {
        const marlik_part *part = &spec->parts[p];
        const int n_given = part->n_inputs > 0 ? part->n_inputs : model.n_inputs;
        int *left = part->tensor ? POOL_NEW(self->pool, int, n_given) : NULL;
        int n_left = 0, n_numbers = 0;
        for (int i = 0; left && i < n_given; i++) {
            left[n_left] = part->n_inputs > 0 ? part->inputs[i] : i;
            n_numbers += model.scales[left[n_left]].n_levels == 0;
            n_left += left[n_left] != input;
        }
        parts[p] = *part;
        if (n_numbers > 1 && n_left < n_given && model.scales[input].n_levels == 0) {
            parts[p].inputs = left;
            parts[p].n_inputs = n_left;
            self->same_basis = false;
        }
    }
    TRY(succeeded(pool_status(self->pool), error) &&
        succeeded(model_basis(&model, &self->basis), error));
    for (int term = 0; term < marlik_basis_size(self->basis); term++) {
        TermAnatomy anatomy;
        basis_term_anatomy(self->basis, term, &anatomy);
        bool has_input = false;
        for (int k = 0; k < anatomy.n_inputs; k++)
            has_input |= anatomy.inputs[k] == input;
        if (!has_input)
            self->terms[self->n_terms++] = term;
    }
    return true;
}

/* The chosen terms at some of the rows, for which phi has room. */
static bool read_terms(Omission *self, Span rows, RowBlock *block, double *phi, double *targets,
                       double *weights, Error *error) {
    FOR_PARTS (part, rows, block->capacity) {
        const Span place = {part.first - rows.first, part.count};
        TRY(row_set_read(&self->fitted->train, part, block, error));
        row_block_copy_targets(block, place, targets, weights);
        marlik_basis_evaluate_terms(self->basis, self->terms, self->n_terms, part.count, block->x,
                                    block->capacity, phi + place.first, rows.count);
    }
    return true;
}

/* In one piece for the dual form; otherwise into `factor`, a piece at a time. */
static bool rows_from_data(Omission *self, bool is_dual, Factor *factor, RotatedRows *rotated,
                           Error *error) {
    const Model *model = &self->fitted->model;
    const Span all = {0, model->n_rows};
    const int order = factor_order(self->n_terms);
    const int64_t height = is_dual ? all.count : MAX_READ_ROWS;
    RowBlock block = row_block_create(self->pool, 64, model->n_inputs);
    double *phi = POOL_NEW(self->pool, double, height *order);
    double *values = POOL_NEW(self->pool, double, height *order);
    FactorWork work = factor_work_new(self->pool, is_dual ? 0 : order);
    TRY(succeeded(pool_status(self->pool), error));
    double *targets = phi + height * self->n_terms;
    FOR_PARTS (rows, all, height) {
        TRY(read_terms(self, rows, &block, phi, targets, targets + height, error));
        const RowTargets given = {(int)rows.count, targets, targets + height};
        *rotated = rotated_from_rows(phi, rows.count, self->n_terms, &given, values);
        if (is_dual)
            return true;
        TRY(succeeded(factor_add_rows(factor, values, rotated->height, rotated->ld, &work), error));
        factor->sum_log_weights += rotated->sum_log_weights;
    }
    return true;
}

static bool rows_from_factor(Omission *self, const Factor *whole, Factor *factor, Error *error) {
    FactorMaker maker = factor_maker_new(self->pool, factor->order);
    const RotatedRows rows = rotated_from_factor(whole, self->fitted->model.n_basis);
    return succeeded(pool_status(self->pool), error) &&
           succeeded(factor_of_terms(&maker, &rows, self->terms, self->n_terms, NULL, factor),
                     error);
}

static bool fit_terms(Omission *self, const Factor *whole, double *log_evidence, Error *error) {
    const Model *model = &self->fitted->model;
    const FitSettings *settings = &self->fitted->settings;
    const bool tuned = model->type->is_tuned && self->n_terms > 0;
    ShrinkageShape shape = {basis_outline_of(self->basis), model->n_rows,
                            tuned && self->n_terms >= model->n_rows};
    shape.outline.n_terms = self->n_terms;
    Factor factor = factor_new(self->pool, shape.is_dual ? 0 : factor_order(self->n_terms));
    RotatedRows rows = {0};
    TRY(succeeded(pool_status(self->pool), error));
    TRY(self->same_basis && whole ? rows_from_factor(self, whole, &factor, error)
                                  : rows_from_data(self, shape.is_dual, &factor, &rows, error));
    if (!tuned)
        return succeeded(factor_evidence(settings, &factor, log_evidence), error);
    if (!shape.is_dual)
        rows = rotated_from_factor(&factor, self->n_terms);
    ShrinkageSolver *solver = shrinkage_solver_new(self->pool, model->spec.shrinkage, &shape);
    const ThetaStart cold = {.least_noise = settings->least_noise};
    ShrinkageFit result;
    TRY(succeeded(pool_status(self->pool), error) &&
        succeeded(shrinkage_set_terms(solver, self->basis, self->terms), error) &&
        succeeded(shrinkage_fit(solver, &rows, &settings->prior, &cold, &result), error));
    *log_evidence = result.evidence.log_evidence;
    return true;
}

bool basis_without(Fitted *self, const FitRemains *remains, int input, double *log_evidence,
                   Error *error) {
    LOCAL_POOL pool = {0};
    Omission omission = {self, .pool = &pool};
    const bool done = choose_terms(&omission, input, error) &&
                      fit_terms(&omission, remains->factor, log_evidence, error);
    marlik_basis_free(omission.basis);
    return done;
}
