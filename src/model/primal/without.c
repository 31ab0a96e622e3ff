#include "model/primal/without.h"

#include "infer/fitter.h"

typedef struct {
    Factor factor; /* of the terms that are left, unless they are fitted in the dual form */
    FactorMaker maker;
    int64_t height; /* of the rest, which are for reading the rows again */
    RowBlock block;
    double *phi, *values;
    ShrinkageSolver *solver; /* if the prior is tuned */
} OmissionWork;

static OmissionWork work_new(Pool *pool, const Model *model, const ShrinkageShape *shape,
                             bool reads_rows) {
    const int order = factor_order((int)shape->outline.n_terms), own = shape->is_dual ? 0 : order;
    const int64_t height = !reads_rows      ? 0
                           : shape->is_dual ? model->n_rows
                                            : MIN(model->n_rows, MAX_READ_ROWS);
    const bool is_tuned = model->type->is_tuned && shape->outline.n_terms > 0;
    return (OmissionWork){
        reads_rows ? factor_new_for(pool, own, model->n_rows) : factor_new(pool, own),
        factor_maker_new(pool, own),
        height,
        row_block_create(pool, 64, model->n_inputs),
        POOL_NEW(pool, double, height *order),
        POOL_NEW(pool, double, height *order),
        is_tuned ? shrinkage_solver_new(pool, model->spec.shrinkage, shape) : NULL,
    };
}

void basis_without_reserve(Pool *counter, const Model *model, const FitSettings *settings) {
    bool reads_rows = model->is_dual;
    for (int p = 0; p < model->spec.n_parts; p++)
        reads_rows |= model->spec.parts[p].tensor;
    const ShrinkageShape shape = {model->outline, model->n_rows,
                                  model->is_dual && model->type->is_tuned};
    (void)work_new(counter, model, &shape, reads_rows);
    if (!model->type->is_tuned)
        (void)fitter_new(counter, &(FitSettings){.n_rows = model->n_rows, .raw = settings->raw},
                         model->n_basis);
}

typedef struct {
    Fitted *fitted;
    Pool *pool;
    marlik_basis *basis;
    bool same_basis; /* as the model's, so that its factor serves */
    int n_terms, *terms;
} Omission;

/* Every term of a tensor part has every number, so the part itself must lose those. */
static bool choose_terms(Omission *self, const bool *omitted, Error *error) {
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
            const bool is_number = model.scales[left[n_left]].n_levels == 0;
            const bool stays = !is_number || !omitted[left[n_left]];
            n_numbers += is_number && stays;
            n_left += stays;
        }
        parts[p] = *part;
        if (n_numbers > 0 && n_left < n_given) {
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
            has_input |= omitted[anatomy.inputs[k]];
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

/* In one piece for the dual form; otherwise into the factor, a piece at a time. */
static bool rows_from_data(Omission *self, bool is_dual, OmissionWork *work, RotatedRows *rotated,
                           Error *error) {
    const Span all = {0, self->fitted->model.n_rows};
    double *targets = work->phi + work->height * self->n_terms, *weights = targets + work->height;
    FOR_PARTS (rows, all, work->height) {
        TRY(read_terms(self, rows, &work->block, work->phi, targets, weights, error));
        const RowTargets given = {(int)rows.count, targets, weights};
        *rotated = rotated_from_rows(work->phi, rows.count, self->n_terms, &given, work->values);
        if (is_dual)
            return true;
        TRY(succeeded(factor_add_rows(&work->factor, work->values, rotated->height, rotated->ld,
                                      &work->maker.work),
                      error));
        work->factor.sum_log_weights += rotated->sum_log_weights;
    }
    return true;
}

static bool fit_terms(Omission *self, const Factor *whole, double *log_evidence, Error *error) {
    const Model *model = &self->fitted->model;
    const FitSettings *settings = &self->fitted->settings;
    ShrinkageShape shape = {basis_outline_of(self->basis), model->n_rows,
                            model->type->is_tuned && self->n_terms >= model->n_rows};
    shape.outline.n_terms = self->n_terms;
    const bool reads_rows = !self->same_basis || !whole;
    OmissionWork work = work_new(self->pool, model, &shape, reads_rows);
    RotatedRows rows = reads_rows ? (RotatedRows){0} : rotated_from_factor(whole, model->n_basis);
    TRY(succeeded(pool_status(self->pool), error));
    TRY(reads_rows ? rows_from_data(self, shape.is_dual, &work, &rows, error)
                   : succeeded(factor_of_terms(&work.maker, &rows, self->terms, self->n_terms, NULL,
                                               &work.factor),
                               error));
    if (!work.solver)
        return succeeded(
            factor_evidence(settings, &work.factor, factor_basis(work.factor.order), log_evidence),
            error);
    if (!shape.is_dual)
        rows = rotated_from_factor(&work.factor, self->n_terms);
    const ThetaStart cold = {.least_noise = settings->least_noise};
    ShrinkageFit result;
    TRY(succeeded(shrinkage_set_terms(work.solver, self->basis, self->terms), error) &&
        succeeded(shrinkage_fit(work.solver, &rows, &settings->prior, &cold, &result), error));
    *log_evidence = result.evidence.log_evidence;
    return true;
}

bool basis_without(Fitted *self, const FitRemains *remains, const bool *omitted,
                   double *log_evidence, Error *error) {
    LOCAL_POOL pool = {0};
    Omission omission = {self, .pool = &pool};
    const bool done = choose_terms(&omission, omitted, error) &&
                      fit_terms(&omission, remains->factor, log_evidence, error);
    marlik_basis_free(omission.basis);
    return done;
}
