#include "model/process_inputs.h"

#include "base/status.h"
#include "basis/scale.h"

RowView process_view(const ProcessRows *rows) {
    const Points *inputs = &rows->inputs;
    return (RowView){
        inputs->n,     inputs->n_inputs,         inputs->u, rows->targets, rows->weights,
        .row_step = 1, .column_step = inputs->ld};
}

RowView process_view_of_held(const Model *model, const HeldRows *held) {
    const ProcessSpec *spec = &model->spec.process;
    const double *targets = held->values + model->n_inputs;
    return (RowView){(int)held->n_rows,
                     spec->n_inputs,
                     held->values,
                     targets,
                     held->width > model->n_inputs + 1 ? targets + 1 : NULL,
                     .row_step = held->width,
                     .column_step = 1,
                     .unmapped = {model->scales, spec->inputs}};
}

double process_given_period(const Model *model) {
    const ProcessSpec *spec = &model->spec.process;
    if (spec->period <= 0)
        return 0;
    const marlik_scale *scale = &model->scales[process_column(spec, spec->season_input)];
    return spec->period / (scale->max - scale->min);
}

double process_season(const Model *model, const Hyperparameters *found, int *column) {
    *column = process_column(&model->spec.process, model->spec.process.season_input);
    return found->period * (model->scales[*column].max - model->scales[*column].min);
}

static CovarianceSpec covariance_spec(const Model *model, double period) {
    const ProcessSpec *spec = &model->spec.process;
    return (CovarianceSpec){spec->form,         spec->smoothness,
                            spec->n_inputs,     {model->scales, spec->inputs},
                            spec->season_input, period};
}

int64_t process_count_theta(const Model *model) {
    const CovarianceSpec spec = covariance_spec(model, model->spec.process.period != 0);
    return covariance_theta_count(&spec);
}

marlik_status process_covariance(const Model *model, double period, Covariance *covariance) {
    const CovarianceSpec spec = covariance_spec(model, period);
    return covariance_init(covariance, &spec);
}

marlik_status process_tuned_covariance(const Model *model, const Hyperparameters *found,
                                       Covariance *covariance) {
    PASS(process_covariance(model, found->period, covariance));
    REQUIRE(found->n_theta == covariance->n_theta, "theta has %g entries", found->n_theta);
    covariance_set(covariance, found->theta);
    return MARLIK_OK;
}

void process_add_points(const Model *model, const double *x, int64_t ld, int n_rows,
                        Points *points) {
    const ProcessSpec *spec = &model->spec.process;
    for (int input = 0; input < spec->n_inputs; input++) {
        const int column = process_column(spec, input);
        const marlik_scale *scale = &model->scales[column];
        const double *values = x + column * ld;
        double *u = points_column(points, input) + points->n;
        for (int row = 0; row < n_rows; row++)
            u[row] = scale->n_levels > 0 ? values[row] : scale_position(scale, values[row]);
    }
    points->n += n_rows;
}

ProcessTable process_table_new(Pool *pool, const Model *model, int max_rows) {
    return (ProcessTable){points_new(pool, max_rows, model->spec.process.n_inputs),
                          POOL_NEW(pool, double, max_rows), POOL_NEW(pool, double, max_rows),
                          .max_rows = max_rows};
}

bool process_table_read(ProcessTable *table, const Model *model, const RowSet *set, Error *error) {
    enum { BLOCK_ROWS = 256 };
    LOCAL_POOL pool = {0};
    RowBlock block = row_block_create(&pool, BLOCK_ROWS, model->n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    table->inputs.n = 0;
    table->n_present = 0;
    FOR_PARTS (rows, row_set_all(set), BLOCK_ROWS) {
        TRY(row_set_read(set, rows, &block, error));
        process_add_points(model, block.x, BLOCK_ROWS, (int)rows.count, &table->inputs);
        table->n_present += row_block_copy_targets(&block, rows, table->targets, table->weights);
    }
    return true;
}
