#include "cluster/group.h"

#include <stdlib.h>

#include "cluster/scalapack/scalapack.h"
#include "cluster/scalapack/wide_posterior.h"
#include "cluster/scalapack/wide_task.h"

enum { NO_MODEL = -1 }; /* in the request that ends group_serve */

struct Group {
    MatrixSource source; /* first, so that read_matrix can find the rest */
    const Job *job;
    int number;
    MPI_Comm comm;
    Meshes meshes;
    const Results *results;
    MatrixSource *ungrouped;
    WidePosterior posterior;
};

bool group_create(const Job *job, Group **group, Error *error) {
    const Plan *plan = &job->plan;
    *group = NULL;
    if (plan->n_groups == 0)
        return true;
    const int rank = message_rank(MPI_COMM_WORLD), number = rank / plan->group_size;
    const bool member = number < plan->n_groups;
    Group *new = member ? calloc(1, sizeof *new) : NULL;
    if (!message_agree(new || !member || succeeded(MARLIK_NO_MEMORY, error), MPI_COMM_WORLD,
                       error)) {
        free(new);
        return false;
    }
    MPI_Comm comm;
    MPI_CHECK(MPI_Comm_split(MPI_COMM_WORLD, member ? number : MPI_UNDEFINED, rank, &comm));
    if (new) {
        *new = (Group){.job = job, .number = number, .comm = comm};
        new->meshes.grid = mesh_create(comm, group_grid_rows(plan->group_size));
        new->meshes.line = mesh_create(comm, 1);
    }
    *group = new;
    return true;
}

void group_free(Group *group) {
    if (!group)
        return;
    wide_posterior_free(&group->posterior);
    mesh_free(&group->meshes.grid);
    mesh_free(&group->meshes.line);
    Cblacs_exit(1);
    MPI_CHECK(MPI_Comm_free(&group->comm));
    free(group);
}

bool group_run(Group *group, Task task, Payload *output, Error *error) {
    *output = (Payload){0};
    const bool done = wide_task_run(&group->meshes, group->job, task, output, error);
    if (!done || group->meshes.grid.rank > 0)
        payload_free(output);
    return done;
}

static bool read_matrix(MatrixSource *self, int model, PosteriorMatrix matrix, Span span,
                        double *columns, Error *error) {
    Group *group = (Group *)self;
    if (!job_design(group->job, model)->grouped)
        return group->ungrouped->read(group->ungrouped, model, matrix, span, columns, error);
    ColumnRequest request = {model, matrix, span, group->results->fits[model]};
    message_broadcast(&request, sizeof request, 0, group->comm);
    return wide_posterior_read(&group->posterior, &group->meshes.grid, group->job, &request,
                               columns, error);
}

MatrixSource *group_matrices(Group *group, const Results *results, MatrixSource *ungrouped) {
    if (!group)
        return ungrouped;
    group->source.read = read_matrix;
    group->results = results;
    group->ungrouped = ungrouped;
    return &group->source;
}

void group_release(Group *group) {
    if (group)
        message_broadcast(&(ColumnRequest){.model = NO_MODEL}, sizeof(ColumnRequest), 0,
                          group->comm);
}

bool group_serve(Group *group, Error *error) {
    bool served = true;
    while (group && group->number == 0) {
        ColumnRequest request;
        message_broadcast(&request, sizeof request, 0, group->comm);
        if (request.model == NO_MODEL)
            break;
        served &= wide_posterior_read(&group->posterior, &group->meshes.grid, group->job, &request,
                                      NULL, error);
    }
    return served;
}
