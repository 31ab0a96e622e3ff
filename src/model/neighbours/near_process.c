#include "model/neighbours/near_process.h"

#define MAX_LAMBDA 0x1p200

NearProcess near_process_new(Pool *pool, int max_rows, int n_inputs, int max_count) {
    return (NearProcess){.sites = sites_new(pool, max_rows),
                         .stretch = POOL_NEW(pool, double, n_inputs),
                         tree_new(pool, max_rows, n_inputs, max_count),
                         points_new(pool, 1, n_inputs)};
}

void near_process_take_rows(NearProcess *self, RowView rows) {
    self->given = self->rows = rows;
}

void near_process_pool(NearProcess *self) {
    sites_gather(&self->sites, &self->given);
    self->rows = sites_view(&self->sites, &self->given);
}

void near_process_set_noise(NearProcess *self, double lambda, marlik_intercept intercept) {
    self->lambda = fmin(lambda, MAX_LAMBDA);
    self->firmness = intercept == MARLIK_INTERCEPT_FLAT     ? 0
                     : intercept == MARLIK_INTERCEPT_SHARED ? 1
                                                            : INFINITY;
}

int near_process_plant(NearProcess *self, uint64_t end) {
    covariance_stretch(&self->covariance, self->emphasis, self->stretch);
    return tree_plant(self->tree, &self->rows, self->covariance.kinds, self->stretch, end);
}
