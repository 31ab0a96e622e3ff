#include "samples.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

#include "plan/designs.h"

/* Equal tasks differ by up to this share either way, so that ranks do not march in step. */
#define JITTER 0.1
enum { MAX_SAMPLES = 1024 };
enum { TUNED_SAMPLES = 10 }; /* of a stage, since one search may take thrice as long as another */

typedef struct {
    Task kind; /* its index is that of the first model, or for a tuned design of the sample */
    int64_t size;
    double seconds;
    Payload output;
} Sample;

static Sample samples[MAX_SAMPLES]; /* shared by all ranks */
static int n_samples;

double thread_seconds(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool have_one_shape(const Job *job, int lead, int other_lead) {
    const Design *a = job_design(job, lead);
    const Design *b = job_design(job, other_lead);
    return a == b ||
           (a->model.type->distributes && b->model.type->distributes && a->order == b->order &&
            a->n_models == b->n_models && design_seconds(a) == design_seconds(b));
}

/* All kinds of a shape use the same design, so that one's output suits the next one's input. */
static Sample *sample_for(const Job *job, Task task) {
    task.index = job_model(job, task.lead)->type->searches ? task.index % TUNED_SAMPLES
                                                           : task_spans(job, task).outer.first;
    for (Sample *sample = samples; sample < samples + n_samples; sample++) {
        if (!have_one_shape(job, sample->kind.lead, task.lead))
            continue;
        task.lead = sample->kind.lead;
        if (sample->kind.stage == task.stage && sample->kind.index == task.index)
            return sample;
    }
    if (n_samples == MAX_SAMPLES)
        return NULL;
    samples[n_samples].kind = task;
    return &samples[n_samples++];
}

static bool measure(const Job *job, Task task, Payload *input, Sample *sample, Error *error) {
    task.lead = sample->kind.lead;
    payload_free(&sample->output);
    const double start = thread_seconds();
    TRY(task_run(job, task, input, &sample->output, error));
    sample->seconds = thread_seconds() - start;
    sample->size = task_spans(job, task).inner.count;
    return true;
}

bool sample_task(const Job *job, Task task, Payload *input, Payload *output, double *seconds,
                 Error *error) {
    if (task_combines(task)) {
        const double start = thread_seconds();
        TRY(task_run(job, task, input, output, error));
        *seconds = thread_seconds() - start;
        return true;
    }
    Sample *sample = sample_for(job, task);
    if (!sample)
        return FAILED(error, "the job has more than %d kinds of task", MAX_SAMPLES);
    const int64_t size = task_spans(job, task).inner.count;
    if (size > sample->size)
        TRY(measure(job, task, input, sample, error));
    payload_free(input);
    TRY(payload_create(output, task_output_size(job, task), error));
    memcpy(output->values, sample->output.values,
           sizeof(double) * MIN(output->count, sample->output.count));
    const double uniform = (double)XXH3_64bits(&task, sizeof task) * 0x1p-64;
    *seconds =
        sample->seconds * (double)size / (double)sample->size * (1 + JITTER * (2 * uniform - 1));
    return true;
}
