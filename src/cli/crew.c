#include "cli/crew.h"

#include <stdlib.h>

#include "base/clock.h"
#include "cluster/memory.h"
#include "cluster/share.h"
#include "io/job.h"

/* Every rank makes the plan, so every rank needs the checkpoint's blockings. */
static bool share_blockings(Crew *self, Error *error) {
    Blockings *blockings = &self->job.earlier_blockings;
    world_broadcast(&blockings->count, sizeof blockings->count);
    if (blockings->count == 0)
        return true;
    if (!crew_leads(self))
        blockings->items = POOL_NEW(&self->pool, Blocking, blockings->count);
    TRY(world_agree(succeeded(pool_status(&self->pool), error), error));
    world_broadcast(blockings->items, blockings->count * (int64_t)sizeof(Blocking));
    return true;
}

static bool make_plan(Crew *self, const Machine *machine, Error *error) {
    Job *job = &self->job;
    TRY(plan_create(job, machine, error));
    if (job->plan.n_groups == 0 || self->world.threads_may_communicate)
        return true;
    plan_free(&job->plan);
    const bool is_optional = job->config.resources.group_size == 0;
    job->config.resources.group_size = 1;
    return (is_optional && plan_create(job, machine, error)) ||
           BAD_INPUT(error, "this job needs ScaLAPACK groups, and so an MPI library with "
                            "MPI_THREAD_MULTIPLE, and no MARLIK_GROUPS=no");
}

/* Each rank plans for itself, and a task means something else under another plan. */
static bool compare_plans(const Crew *self, Error *error) {
    const uint64_t own = plan_fingerprint(&self->job);
    uint64_t first = own;
    world_broadcast(&first, sizeof first);
    return own == first || FAILED(error,
                                  "ranks 0 and %d have planned the job differently; run the "
                                  "same marlik, with the same libraries, on every node",
                                  self->world.rank);
}

bool crew_start(Crew *self, int earlier_grouped_from, Error *error) {
    Job *job = &self->job;
    const double start = clock_now();
    self->is_shared = true;
    TRY(job_share(job, error));
    self->sharing = clock_now() - start;
    TRY(share_blockings(self, error));
    Machine machine = {.n_ranks = self->world.n_ranks,
                       .earlier_grouped_from = earlier_grouped_from};
    memory_agree(job, &machine);
    TRY(world_agree(make_plan(self, &machine, error), error));
    TRY(world_agree(compare_plans(self, error), error));
    TRY(world_agree(group_create(job, &self->group, error), error));
    return world_agree(event_loop_open(&self->loop, job, self->group, error), error);
}

void crew_halt(Crew *self, ExitCode code) {
    post_abandon(self->loop.post);
    runner_halt(self->loop.runner, code);
}

void crew_exit(ExitCode code) {
    world_finish();
    _Exit((int)code);
}

void crew_free(Crew *self) {
    event_loop_close(&self->loop);
    group_free(self->group);
    plan_free(&self->job.plan);
    if (self->is_shared)
        job_unshare(&self->job);
    job_free(&self->job);
    pool_release(&self->pool);
}
