/* A basis under a tuned prior: from its factor, or with more functions than rows from Phi itself.
 */
#include "base/status.h"
#include "linalg/rates.h"
#include "stage/learner/learner.h"
#include "stage/payload.h"

typedef struct {
    ShrinkageSolver *solver;
    bool has_basis;
    ShrinkageFit shrunk;
    Factor own;
    FactorWork factor_work;
    const Factor *factor; /* of the last set: `own`, or one that was lent */
    double *phi, *targets, *weights;
    RowTargets rows;
} ShrinkageWork;

static ShrinkageShape shape_of(const Job *job, const Model *model) {
    return shrinkage_shape(model->outline, job->dataset.train->n_rows);
}

static int most_theta(const Job *job, const Model *model) {
    const BasisOutline outline = shape_of(job, model).outline;
    return theta_is_within_limit(&outline) ? (int)traits_most_theta(&outline) : 0;
}

static double fit_seconds(const Job *job, const Design *design, double n_rows, bool warm) {
    const Model *model = &job->grid.models[design->lead];
    ShrinkageShape shape = shape_of(job, model);
    shape.n_rows = (int64_t)ceil(n_rows);
    return shrinkage_type(model->spec.shrinkage)->seconds(&shape, warm);
}

static double mean_seconds(const Job *job, const Design *design) {
    return row_stream_seconds(job, design, 1);
}

static void *work_new(Pool *pool, const Job *job, const Design *design) {
    const Model *model = &job->grid.models[design->lead];
    const ShrinkageShape shape = shape_of(job, model);
    ShrinkageWork work = {.solver = shrinkage_solver_new(pool, model->spec.shrinkage, &shape)};
    if (shape.is_dual) {
        work.phi = POOL_NEW(pool, double, shape.n_rows * model->n_basis);
        work.targets = POOL_NEW(pool, double, shape.n_rows);
        work.weights = POOL_NEW(pool, double, shape.n_rows);
    } else {
        work.own = factor_new(pool, design->order);
        work.factor_work = factor_work_new(pool, design->order);
    }
    ShrinkageWork *kept = POOL_NEW(pool, ShrinkageWork, 1);
    if (kept)
        *kept = work;
    return kept;
}

void learner_take_factor(Learner *self, const Factor *factor) {
    ((ShrinkageWork *)self->work)->factor = factor;
    self->n_present = factor->n_rows;
}

static bool load(Learner *self, const RowSet *set, Error *error) {
    ShrinkageWork *work = self->work;
    const Span all = row_set_all(set);
    if (!work->phi) {
        factor_clear(&work->own);
        TRY(row_stream_factor(&self->stream, set, all, &work->own, &work->factor_work, error));
        learner_take_factor(self, &work->own);
        return true;
    }
    RowBlock *block = &self->stream.block;
    self->n_present = 0;
    FOR_PARTS (rows, all, block->capacity) {
        TRY(row_set_read(set, rows, block, error));
        marlik_basis_evaluate(self->stream.basis, rows.count, block->x, block->capacity,
                              work->phi + rows.first, all.count);
        self->n_present += row_block_copy_targets(block, rows, work->targets, work->weights);
    }
    work->rows = (RowTargets){(int)all.count, work->targets, work->weights};
    return true;
}

static marlik_status tune(Learner *self, const marlik_prior *prior, const ThetaStart *start,
                          const Hyperparameters *full) {
    ShrinkageWork *work = self->work;
    const ShrinkageFit *shrunk = &work->shrunk;
    (void)full;
    if (!work->has_basis)
        PASS(shrinkage_set_basis(work->solver, self->stream.basis));
    work->has_basis = true;
    PASS(work->phi ? shrinkage_fit_rows(work->solver, work->phi, work->rows.count, &work->rows,
                                        prior, start, &work->shrunk)
                   : shrinkage_fit_factor(work->solver, work->factor, prior, start, &work->shrunk));
    self->evidence = shrunk->evidence;
    self->tuning->laplace = shrunk->laplace;
    self->tuning->n_theta = shrunk->n_theta;
    append_values(self->tuning->values, shrunk->warm.theta, shrunk->n_theta);
    append_values(self->tuning->values + self->design->n_theta, shrunk->scales,
                  factor_basis(self->design->order));
    return MARLIK_OK;
}

static bool copy_weights(Learner *self, bool all, double *weights, Error *error) {
    (void)all, (void)error;
    append_values(weights, ((ShrinkageWork *)self->work)->shrunk.weights, self->design->order - 1);
    return true;
}

static marlik_status predict(Learner *self, int n_rows, double *means, double *variances) {
    RowStream *stream = &self->stream;
    marlik_basis_evaluate(stream->basis, n_rows, stream->block.x, stream->block.capacity,
                          stream->matrix, stream->ld);
    return shrinkage_predict(((ShrinkageWork *)self->work)->solver, stream->matrix, n_rows,
                             stream->ld, means, variances);
}

static marlik_status leave_one_out(Learner *self, double *residuals, double *variances) {
    return shrinkage_leave_one_out(((ShrinkageWork *)self->work)->solver, residuals, variances);
}

const LearnerType shrinkage_learner = {most_theta, fit_seconds,  mean_seconds, work_new,     load,
                                       tune,       copy_weights, predict,      leave_one_out};
