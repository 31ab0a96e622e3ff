#include "study/placement.h"

bool place_models(Job *job, const Machine *machine, Error *error) {
    Plan *plan = &job->plan;
    const int group_size = MIN(job->config.resources.group_size, machine->n_ranks);
    plan->open_bytes = machine->memory;
    if (group_size <= 1)
        return true;
    for (int e = 0; e < job->config.n_estimators; e++)
        if (job->config.estimators[e].method == MARLIK_LASSO ||
            job->config.estimators[e].method == MARLIK_LQ)
            return BAD_INPUT(error, "lasso and lq cannot run on a group of ranks");
    plan_designs(job, 0);
    plan->group_size = group_size;
    plan->n_groups = machine->n_ranks / group_size;
    return true;
}
