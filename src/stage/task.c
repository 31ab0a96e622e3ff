#include "stage/task.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "stage/fit_table.h"
#include "stage/score.h"
#include "stage/stages.h"

/* A payload is filled whole, so huge pages cost no memory, and they spare most of its page faults.
 */
static void ask_for_huge_pages(const Payload *payload) {
    const size_t huge = 2 << 20, bytes = (size_t)payload->count * sizeof(double);
    const size_t skipped = -(uintptr_t)payload->values % huge;
    if (payload->values && bytes >= 2 * huge)
        (void)madvise((char *)payload->values + skipped, (bytes - skipped) / huge * huge,
                      MADV_HUGEPAGE);
}

bool payload_create(Payload *payload, int64_t count, Error *error) {
    *payload = (Payload){calloc((size_t)MAX(count, 1), sizeof(double)), count};
    ask_for_huge_pages(payload);
    return succeeded(payload->values ? MARLIK_OK : MARLIK_NO_MEMORY, error);
}

void payload_free(Payload *payload) {
    free(payload->values);
    *payload = (Payload){0};
}

double *append_values(double *to, const double *from, int64_t count) {
    if (count > 0)
        memcpy(to, from, sizeof(double) * count);
    return to + count;
}

int64_t task_output_size(const Job *job, Task task) {
    const Design *design = task_design(job, task);
    const int64_t factor = factor_packed_size(design->n_basis + 2);
    int64_t size = 0;
    switch ((Stage)task.stage) {
    case STAGE_FIT:
        return fit_output_size(job, design->models[task.index], design->grouped);
    case STAGE_RESAMPLE:
        return factor * resample_replicates(design, task.index).count;
    case STAGE_REFIT:
        for (int i = 0; i < design->n_models; i++)
            size += fit_table_size(job, design->models[i],
                                   block_span(design->replicates, task.index).count);
        return size;
    case STAGE_SCORE:
    case STAGE_HOLDOUT:
        return score_models(design, task).count * score_sums_size(job, (Stage)task.stage);
    default:
        return factor;
    }
}

bool task_run(const Job *job, Task task, Payload *input, Payload *output, Error *error) {
    static bool (*const stages[STAGE_COUNT])(TaskRun *) = {
        [STAGE_GRAM] = run_gram,   [STAGE_ROOT] = run_root,         [STAGE_FACTOR] = run_factor,
        [STAGE_FIT] = run_fit,     [STAGE_RESAMPLE] = run_resample, [STAGE_REFIT] = run_refit,
        [STAGE_SCORE] = run_score, [STAGE_HOLDOUT] = run_score,
    };
    TaskRun run = {.job = job,
                   .design = task_design(job, task),
                   .task = task,
                   .input = input,
                   .output = output,
                   .error = error};
    const bool done =
        payload_create(output, task_output_size(job, task), error) && stages[task.stage](&run);
    row_stream_close(&run.stream);
    pool_release(&run.pool);
    payload_free(input);
    if (!done) {
        const Error cause = *error;
        error_set(error, cause.code, "model %s: %s", job->grid.models[task.lead].label,
                  cause.message);
        payload_free(output);
    }
    return done;
}
