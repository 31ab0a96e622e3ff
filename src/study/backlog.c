#include "study/backlog.h"

#include "study/ranking.h"

Backlog backlog_new(Pool *pool, const Job *job) {
    const Plan *plan = &job->plan;
    int64_t capacity = plan->n_designs;
    for (int d = 0; d < plan->n_designs; d++)
        capacity += plan->designs[d].n_tasks[STAGE_REFIT];
    return (Backlog){.job = job,
                     .tasks = POOL_NEW(pool, Task, capacity),
                     .design_values = POOL_NEW(pool, int64_t, plan->n_designs),
                     .is_digested = POOL_NEW(pool, bool, plan->n_designs)};
}

static void count(Backlog *self, Task task, int sign) {
    const Job *job = self->job;
    const int64_t size = task.stage == STAGE_OF_DIGEST ? digest_size(job, task_design(job, task))
                                                       : task_output_size(job, task);
    self->design_values[job->plan.design_of[task.lead]] += sign * size;
    self->n_values += sign * size;
}

void backlog_add(Backlog *self, Task task) {
    self->tasks[self->end++] = task;
    count(self, task, 1);
}

void backlog_digest(Backlog *self, int design) {
    if (self->design_values[design] == 0)
        return;
    self->n_values -= self->design_values[design];
    self->design_values[design] = 0;
    self->is_digested[design] = true;
    const Design *finished = &self->job->plan.designs[design];
    backlog_add(self, (Task){finished->lead, finished->grouped, STAGE_OF_DIGEST, 0});
}

Task backlog_first(Backlog *self) {
    for (;; self->first++) {
        const Task task = self->tasks[self->first];
        if (task.stage == STAGE_OF_DIGEST ||
            !self->is_digested[self->job->plan.design_of[task.lead]])
            return task;
    }
}

void backlog_drop_first(Backlog *self) {
    count(self, backlog_first(self), -1);
    self->first++;
}
