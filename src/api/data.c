#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/arguments.h"
#include "linalg/dense.h"
#include "linalg/gram_root.h"

/* With fewer rows, a Gram matrix saves little and is seldom well enough conditioned. */
enum { MIN_GRAM_ROWS = 1024, MIN_GRAM_ROWS_PER_COLUMN = 3 };

marlik_status marlik_data_create(int n_basis, marlik_data **data) {
    GIVEN(data);
    *data = NULL;
    PASS(check_size(n_basis));
    marlik_data *made = calloc(1, sizeof *made);
    if (!made)
        return MARLIK_NO_MEMORY;
    const int order = factor_order(n_basis);
    made->factor = factor_new(&made->pool, order);
    made->work = factor_work_new(&made->pool, order);
    made->block = POOL_NEW(&made->pool, double, BLOCK_LD *(int64_t)order);
    const marlik_status status = pool_status(&made->pool);
    if (status == MARLIK_OK)
        *data = made;
    else
        marlik_data_free(made);
    return status;
}

void marlik_data_free(marlik_data *data) {
    if (data)
        pool_release(&data->pool);
    free(data);
}

/* Several times faster than QR, and used only where it proves to be as accurate. */
static marlik_status try_adding_by_gram(marlik_data *data, const marlik_rows *rows, bool *added) {
    const int order = data->factor.order;
    LOCAL_POOL pool = {0};
    Factor gram = factor_new(&pool, order);
    double *work = POOL_NEW(&pool, double, 2 * order);
    if (pool.exhausted)
        return MARLIK_OK; /* QR needs no more memory */
    for (int64_t next = 0; next < rows->count;) {
        const int count = gather_rows(rows, factor_basis(order), &next, data->block);
        dense_square(dense_upper(gram.r, order, order), DENSE_ADD, 1,
                     dense_transposed(dense_of(data->block, count, order, BLOCK_LD)));
        gram.n_rows += count;
    }
    *added = gram.n_rows >= order &&
             factor_from_gram(&gram, divide_up(gram.n_rows, BLOCK_ROWS), false, work);
    if (*added && data->factor.n_rows == 0) {
        memcpy(data->factor.r, gram.r, sizeof(double) * order * order);
        data->factor.n_rows = gram.n_rows;
        return MARLIK_OK;
    }
    return *added ? factor_merge(&data->factor, &gram, &data->work) : MARLIK_OK;
}

static marlik_status add_rows(marlik_data *data, const marlik_rows *rows) {
    const int n_basis = factor_basis(data->factor.order);
    bool added = false;
    if (rows->count >= MAX(MIN_GRAM_ROWS, MIN_GRAM_ROWS_PER_COLUMN * data->factor.order))
        PASS(try_adding_by_gram(data, rows, &added));
    for (int64_t next = 0; !added && next < rows->count;) {
        const int count = gather_rows(rows, n_basis, &next, data->block);
        PASS(factor_add_rows(&data->factor, data->block, count, BLOCK_LD, &data->work));
    }
    for (int64_t i = 0; rows->weights && i < rows->count; i++)
        if (rows->weights[i] > 0)
            data->factor.sum_log_weights += log(rows->weights[i]);
    return MARLIK_OK;
}

/* The first target, if there are several and all lie within a thousandth of it. */
static double origin_of(const marlik_rows *rows) {
    double first = 0;
    int64_t count = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        if (row_weight(rows, i) == 0)
            continue;
        first = count++ == 0 ? rows->t[i] : first;
        if (1000 * fabs(rows->t[i] - first) > fabs(first))
            return 0;
    }
    return count > 1 ? first : 0;
}

marlik_status marlik_data_add_rows(marlik_data *data, const marlik_rows *rows) {
    GIVEN(data);
    const int64_t order = data->factor.order;
    PASS(check_rows(rows, factor_basis((int)order), true));
    if (data->factor.n_rows == 0)
        data->origin = origin_of(rows);
    if (data->origin == 0 || rows->count == 0)
        return add_rows(data, rows);

    marlik_rows centred = *rows;
    double *t = malloc(sizeof(double) * rows->count), *sum = data->factor.r + (order - 1) * order;
    if (!t)
        return MARLIK_NO_MEMORY;
    for (int64_t i = 0; i < rows->count; i++)
        t[i] = rows->t[i] - data->origin;
    centred.t = t;
    *sum = data->centred_sum;
    const marlik_status status = add_rows(data, &centred);
    data->centred_sum = *sum;
    *sum += data->origin * data->factor.r[0];
    free(t);
    return status;
}

/* The squared error is |R (w0, w, -1)|^2, and the sum of the row weights is R_00^2. */
marlik_status marlik_data_mse(const marlik_data *data, const double *weights, double *mse) {
    GIVEN(data);
    REQUIRE(data->factor.n_rows > 0, "data has no rows");
    GIVEN(weights);
    GIVEN(mse);
    const int order = data->factor.order;
    const double *r = data->factor.r, *target = r + (int64_t)(order - 1) * order;
    PASS(check_finite(weights, order - 1));
    double squares = square(target[order - 1]);
    for (int64_t i = 0; i < order - 1; i++)
        squares += square(
            target[i] - cblas_ddot(order - 1 - (int)i, r + i * (order + 1), order, weights + i, 1));
    *mse = squares / square(r[0]);
    return MARLIK_OK;
}
