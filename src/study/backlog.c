#include "study/backlog.h"

Backlog backlog_new(Pool *pool, const Job *job) {
    const Plan *plan = &job->plan;
    int64_t n_tasks = 0;
    for (int d = 0; d < plan->n_designs; d++)
        n_tasks += plan->designs[d].stages[STAGE_REFIT].n_tasks;
    return (Backlog){.job = job,
                     .tasks = POOL_NEW(pool, Task, n_tasks),
                     .design_bytes = POOL_NEW(pool, int64_t, plan->n_designs),
                     .digests = POOL_NEW(pool, Task, plan->n_designs)};
}

static void count(Backlog *self, Task task, int sign) {
    const int64_t bytes = sign * task_output_size(self->job, task) * (int64_t)sizeof(double);
    self->design_bytes[self->job->plan.design_of[task.lead]] += bytes;
    self->bytes += bytes;
}

void backlog_add(Backlog *self, Task task) {
    self->tasks[self->end++] = task;
    count(self, task, 1);
}

void backlog_digest(Backlog *self, int design) {
    if (self->design_bytes[design] == 0)
        return;
    self->bytes -= self->design_bytes[design];
    self->design_bytes[design] = 0;
    const Design *finished = &self->job->plan.designs[design];
    self->digests[self->n_digests++] =
        (Task){finished->lead, finished->grouped, STAGE_OF_DIGEST, 0};
}

bool backlog_due(Backlog *self, int64_t max_bytes, Task *task) {
    if (self->n_digests > 0) {
        *task = self->digests[self->n_digests - 1];
        return true;
    }
    if (self->bytes <= max_bytes)
        return false;
    while (self->design_bytes[self->job->plan.design_of[self->tasks[self->first].lead]] == 0)
        self->first++;
    *task = self->tasks[self->first];
    return true;
}

void backlog_drop(Backlog *self, Task task) {
    if (task.stage == STAGE_OF_DIGEST) {
        self->n_digests--;
    } else {
        self->first++;
        count(self, task, -1);
    }
}
