#include "base/numbers.h"
#include "basis/atoms.h"
#include "basis/terms.h"

LANES_INLINE Lanes product(const double *atoms, int64_t ld, const int *term, int length,
                           bool tensor) {
    Lanes value = lanes_load(atoms + term[0] * ld);
    for (int k = 1; k < length; k++) {
        value *= lanes_load(atoms + term[k] * ld);
        if (tensor)
            value = flush_negligible(value);
    }
    return value;
}

LANES_INLINE void multiply(const double *restrict atoms, const int *term, int length, bool tensor,
                           int n_rows, double *restrict column) {
    const int64_t ld = round_up(n_rows, MAX_LANES);
    int row = 0;
    for (; row + LANES <= n_rows; row += LANES)
        lanes_store(column + row, product(atoms + row, ld, term, length, tensor));
    if (row < n_rows) {
        const Lanes last = product(atoms + row, ld, term, length, tensor);
        for (int lane = 0; lane < LANES - 1; lane++)
            if (row + lane < n_rows)
                column[row + lane] = last[lane];
    }
}

void LANES_NAME(terms_multiply)(const Terms *terms, const int *chosen, int n_chosen,
                                const double *atoms, int n_rows, double *phi, int64_t ldphi) {
    for (int j = 0; j < n_chosen; j++) {
        const int index = chosen ? chosen[j] : j;
        const int *term = terms->atoms + terms->start[index];
        const int length = (int)(terms->start[index + 1] - terms->start[index]);
        double *column = phi + j * ldphi;
        /* The usual lengths are spelt out, so that each gets a loop of its own. */
        if (terms->tensor[index])
            multiply(atoms, term, length, true, n_rows, column);
        else if (length == 1)
            multiply(atoms, term, 1, false, n_rows, column);
        else if (length == 2)
            multiply(atoms, term, 2, false, n_rows, column);
        else if (length == 3)
            multiply(atoms, term, 3, false, n_rows, column);
        else
            multiply(atoms, term, length, false, n_rows, column);
    }
}
