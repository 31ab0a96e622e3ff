#include "linalg/trapezoid.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* hypot is slow, and needed only where the squares would leave the range of a double. */
static double length_of(double a, double b) {
    const double squares = a * a + b * b;
    return squares > 1e-280 && squares < 1e280 ? sqrt(squares) : hypot(a, b);
}

/* Clears *kill into *keep, and applies the same rotation to `length` entries of their rows. */
static void rotate(double *keep, double *kill, double *upper, double *lower, int length) {
    if (*kill == 0)
        return;
    const double radius = length_of(*keep, *kill);
    cblas_drot(length, upper, 1, lower, 1, *keep / radius, *kill / radius);
    *keep = radius;
    *kill = 0;
}

void rotate_rows(double *upper, double *lower, int length) {
    rotate(upper, lower, upper + 1, lower + 1, length - 1);
}

/* Clears the subdiagonal in columns [first, end). */
static void clear_subdiagonal(Trapezoid *trapezoid, int first, int end) {
    for (int k = first; k < end && k + 1 < trapezoid->rows; k++)
        rotate_rows(trapezoid_row(trapezoid, k) + k, trapezoid_row(trapezoid, k + 1) + k,
                    trapezoid->cols + 1 - k);
}

Trapezoid trapezoid_of(const Problem *problem, double *values) {
    const int cols = problem->cols;
    Trapezoid trapezoid = {MIN(problem->rows, cols + 1), cols, cols + 1, values};
    for (int i = 0; i < trapezoid.rows; i++) {
        double *row = trapezoid_row(&trapezoid, i);
        const int first = MAX(0, i - (problem->intercept == MARLIK_INTERCEPT_NONE));
        memset(row, 0, (size_t)first * sizeof(double));
        for (int64_t j = first; j < cols; j++)
            row[j] = problem->a[i + j * problem->lda];
        row[cols] = problem->b[i];
    }
    clear_subdiagonal(&trapezoid, 0, cols);
    trapezoid.rows = MIN(trapezoid.rows, cols);
    return trapezoid;
}

static void move_entry(double *row, int from, int to) {
    const double value = row[from];
    if (from < to)
        memmove(row + from, row + from + 1, (size_t)(to - from) * sizeof(double));
    else
        memmove(row + to + 1, row + to, (size_t)(from - to) * sizeof(double));
    row[to] = value;
}

void trapezoid_move(Trapezoid *trapezoid, int from, int to) {
    const int last = MIN(MAX(from, to), trapezoid->rows - 1);
    if (from < to) {
        for (int i = 0; i <= last; i++)
            move_entry(trapezoid_row(trapezoid, i), from, to);
        clear_subdiagonal(trapezoid, from, to);
        return;
    }
    /* The column arrives as a spike below the diagonal, which is cleared from the bottom up. */
    for (int i = last; i >= 0 && from > to; i--) {
        double *row = trapezoid_row(trapezoid, i), *below = row + trapezoid->ld;
        const int start = MAX(i, to);
        move_entry(row, from, start);
        if (start > to) {
            row[to] = row[start];
            row[start] = 0;
        }
        if (i >= to && i < last)
            rotate(row + to, below + to, row + i + 1, below + i + 1, trapezoid->cols - i);
    }
}

void trapezoid_solve(const Trapezoid *trapezoid, int order, bool transposed, double *x) {
    cblas_dtrsv(CblasRowMajor, CblasUpper, transposed ? CblasTrans : CblasNoTrans, CblasNonUnit,
                order, trapezoid->values, trapezoid->ld, x, 1);
}
