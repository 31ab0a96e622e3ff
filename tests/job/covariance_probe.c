/* covariance_probe RESULTS VALUE...
 *
 * Prints the best model's joint covariance at some rows, which no command shows. The values are
 * their inputs, row after row, with each level as its code. */
#include <stdio.h>
#include <stdlib.h>

#include "io/results/read.h"

static bool print_covariance(FittedSet *set, char **values, int n_values, Error *error) {
    const int n_inputs = set->n_inputs, n = n_values / n_inputs;
    if (n > NEW_ROWS || n * n_inputs != n_values)
        return BAD_INPUT(error, "give up to %d rows of %d values", NEW_ROWS, n_inputs);
    double *x = POOL_NEW(&set->pool, double, (int64_t)n_inputs *NEW_ROWS);
    double *covariance = POOL_NEW(&set->pool, double, (int64_t)n *n);
    const InputBlock rows = {x, n, fitted_set_work(&set->pool, set)};
    TRY(succeeded(pool_status(&set->pool), error));
    for (int i = 0; i < n_values; i++)
        x[i % n_inputs * NEW_ROWS + i / n_inputs] = strtod(values[i], NULL);
    double means[NEW_ROWS];
    TRY(succeeded(posterior_type(set->models)->covariance(set->models, rows, means, covariance),
                  error));
    for (int i = 0; i < n * n; i++)
        printf("%.17g%c", covariance[i], (i + 1) % n ? ' ' : '\n');
    return true;
}

int main(int argc, char **argv) {
    JobFacts facts;
    FittedSet set = {0};
    Error error;
    const bool done = argc > 2 ? fitted_set_read(argv[1], 0, "best", &facts, &set, &error) &&
                                     print_covariance(&set, argv + 2, argc - 2, &error)
                               : BAD_INPUT(&error, "usage: covariance_probe RESULTS VALUE...");
    fitted_set_free(&set);
    if (!done)
        (void)fprintf(stderr, "%s\n", error.message);
    return !done;
}
