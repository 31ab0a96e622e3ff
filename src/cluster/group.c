#include "cluster/group.h"

#include <stddef.h>

bool group_create(const Job *job, Group **group, Error *error) {
    *group = NULL;
    return job->plan.n_groups == 0 || FAILED(error, "this build cannot run ScaLAPACK groups");
}

void group_free(Group *group) {
    (void)group;
}

bool group_run(Group *group, Task task, Payload *output, Error *error) {
    (void)group, (void)task, (void)output;
    return FAILED(error, "this build cannot run ScaLAPACK groups");
}

MatrixSource *group_matrices(Group *group, const Results *results, MatrixSource *ungrouped) {
    (void)group, (void)results;
    return ungrouped;
}

bool group_release(Group *group, Error *error) {
    (void)group, (void)error;
    return true;
}

bool group_serve(Group *group, Error *error) {
    (void)group, (void)error;
    return true;
}
