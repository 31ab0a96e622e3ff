/* What the calls for tuned models and for processes share. */
#pragma once

#include "api/arguments.h"
#include "model/fitted.h"

static inline int64_t rows_present(const marlik_rows *rows) {
    int64_t count = 0;
    for (int64_t i = 0; i < rows->count; i++)
        count += row_weight(rows, i) > 0;
    return count;
}

/* The rows of positive weight, with n_inputs columns of phi. Check the pool afterwards. */
static inline ArrayRows present_rows(Pool *pool, const marlik_rows *rows, int n_inputs) {
    ArrayRows present = array_rows(0, n_inputs, rows->phi, rows_ld(rows), rows->t, rows->weights);
    int64_t *chosen = POOL_NEW(pool, int64_t, rows->count);
    for (int64_t i = 0; chosen && i < rows->count; i++)
        if (row_weight(rows, i) > 0)
            chosen[present.source.n_rows++] = i;
    present.chosen = chosen;
    return present;
}

static inline marlik_status check_enough_rows(int64_t n_present, const marlik_prior *prior) {
    REQUIRE(n_present > 0, "there is no row of positive weight");
    REQUIRE(n_present > 1 || prior->intercept != MARLIK_INTERCEPT_FLAT,
            "there is one row, and a flat intercept needs two");
    return MARLIK_OK;
}

/* Fills whichever of sd and sd_model is not NULL. Either may be `variances` itself. */
static inline void spreads_of_variances(const marlik_rows *rows, double beta,
                                        const double *variances, double *sd, double *sd_model) {
    for (int64_t i = 0; variances && i < rows->count; i++) {
        const double variance = variances[i];
        if (sd)
            sd[i] = sqrt(variance + 1 / (beta * row_weight(rows, i)));
        if (sd_model)
            sd_model[i] = sqrt(variance);
    }
}
