#include "stage/redundancy.h"

static double size_of_error(HeldOutErrors errors, int64_t i) {
    return sqrt(fabs(errors.residuals[i]) / sqrt(errors.variances[i])); /* the root tames tails */
}

/* With u each error's size less their mean, the design effect is sum (sum of u in a group)^2 over
 * sum u^2. Groups may share a bucket, since their sums are independent. */
double held_out_redundancy(const Job *job, HeldOutErrors errors) {
    enum { BUCKETS = 2048 };
    if (!job->dataset.groups || !job->config.check)
        return 0;
    const RowSet sample = held_out_sample(job);
    double sums[BUCKETS] = {0}, total = 0, count = 0, by_row = 0, by_group = 0;
    for (int64_t i = 0; i < errors.n_sampled; i++)
        if (isfinite(size_of_error(errors, i))) {
            total += size_of_error(errors, i);
            count++;
        }
    for (int64_t i = 0; i < errors.n_sampled; i++) {
        const double u = size_of_error(errors, i) - total / count;
        if (!isfinite(u))
            continue;
        sums[job->dataset.groups[row_set_row(&sample, i)] % BUCKETS] += u;
        by_row += square(u);
    }
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        by_group += square(sums[bucket]);
    return by_group > by_row ? 1 - by_row / by_group : 0;
}
