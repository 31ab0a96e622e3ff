#include "io/checkpoint/destination.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/checkpoint/origin.h"
#include "io/permissions.h"
#include "io/replaceable.h"
#include "io/results/file.h"
#include "io/results/rows_file.h"
#include "io/whole_file.h"

bool destination_check(const Config *config, const char *config_path, Error *error) {
    static const char *const suffixes[] = {"", ".checkpoint", ".claim", ".tmp"};
    LOCAL_POOL pool = {0};
    const char *output = config->output.file;
    TRY(follow_links(&output, &pool, error));
    const char *inputs[] = {config->data.file, config->data.test, config_path};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *path = pool_printf(&pool, "%s%s", output, suffixes[i]);
        TRY(succeeded(pool_status(&pool), error));
        struct stat status;
        if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
            return BAD_INPUT(error, "cannot write %s: it is %s", path,
                             S_ISDIR(status.st_mode) ? "a folder" : "not an ordinary file");
        TRY(check_not_input(path, inputs, COUNT_OF(inputs), error));
    }
    TRY(rows_file_check_results_name(output, error) && check_replaceable(output, error));
    char *copy = pool_copy(&pool, output, strlen(output) + 1);
    TRY(succeeded(pool_status(&pool), error));
    /* An output that exists may be a finished job's, in a folder that is now read-only. */
    return access(output, F_OK) == 0 || access(dirname(copy), W_OK) == 0 ||
           BAD_INPUT(error, "cannot write %s: %s", output, strerror(errno));
}

static bool check_existing(Destination *destination, const Job *job, bool overwrite, Error *error) {
    const char *path = job->config.output.file;
    if (overwrite || access(path, F_OK) != 0)
        return true;
    for (uint32_t format = 1; format <= CHECKPOINT_FORMAT_VERSION; format++) {
        Identity identity;
        TRY(job_identity(job, format, &identity, error));
        identity = results_identity(&identity, &job->config.output);
        destination->is_finished |= results_have_identity(path, identity.hex);
    }
    return destination->is_finished ||
           BAD_INPUT(error,
                     "%s exists and does not hold this job's results; replace it with "
                     "--overwrite, or choose another output with -o",
                     path);
}

static bool check_rows_file(const Destination *destination, const Job *job, bool overwrite,
                            Error *error) {
    const OutputConfig *output = &job->config.output;
    bool may_keep_rows = job->config.data.together; /* whose models are not yet known */
    for (int m = 0; m < job->grid.n_models; m++)
        may_keep_rows |= job->grid.models[m].type->keeps_rows;
    return !may_keep_rows || output->keep_data || destination->is_finished ||
           rows_file_check(output->file, destination->results_identity.hex, overwrite, error);
}

static bool set_aside(Destination *destination, Error *error) {
    const char *path = destination->checkpoint_path;
    for (int number = 1; !destination->set_aside; number++) {
        const char *name = pool_printf(&destination->pool, "%s.%d", path, number);
        TRY(succeeded(pool_status(&destination->pool), error));
        if (access(name, F_OK) != 0)
            destination->set_aside = name;
    }
    return rename(path, destination->set_aside) == 0 ||
           FAILED(error, "cannot rename %s: %s", path, strerror(errno));
}

/* Why the job cannot go on from a checkpoint that is there, or NULL. */
static const char *obstacle(const Job *job, const CheckpointHeader *found, const Identity *ours) {
    if (found->state == CHECKPOINT_UNREADABLE)
        return "is damaged, or is not a checkpoint; ";
    if (found->state == CHECKPOINT_NEWER)
        return "is a checkpoint in a format that this version cannot read; finish it with the "
               "version that began it, or ";
    const bool is_same = strcmp(found->identity.hex, ours->hex) == 0;
    if (found->format == 1 && !(is_same && job_resumes_format_1(job)))
        return "is a checkpoint of marlik 0.1, of another job or of one that this version would "
               "fit differently; finish it with marlik 0.1, or ";
    return is_same ? NULL : "is the checkpoint of another job, with other settings or data; ";
}

static bool check_checkpoint(Destination *destination, const Job *job, bool overwrite,
                             Error *error) {
    const char *path = destination->checkpoint_path;
    CheckpointHeader found;
    Identity ours;
    TRY(checkpoint_inspect(path, &found, error));
    if (found.state == CHECKPOINT_ABSENT)
        return true;
    TRY(job_identity(job, found.format, &ours, error));
    const char *problem = obstacle(job, &found, &ours);
    if (destination->is_finished) {
        if (!problem) /* the job was killed just after its final write */
            destination_drop_checkpoint(destination);
        return true;
    }
    if (problem)
        return overwrite ? set_aside(destination, error)
                         : BAD_INPUT(error,
                                     "%s %sset it aside and start afresh with --overwrite, or "
                                     "choose another output with -o",
                                     path, problem);
    destination->header = found;
    destination->earlier_grouped_from = found.grouped_from;
    return destination_turn_to(destination, 0, error);
}

bool destination_open(Destination *destination, const Job *job, bool overwrite, Error *error) {
    const char *path = job->config.output.file;
    *destination =
        (Destination){.header.format = CHECKPOINT_FORMAT_VERSION, .earlier_grouped_from = -1};
    destination->checkpoint_path = pool_printf(&destination->pool, "%s.checkpoint", path);
    TRY(succeeded(pool_status(&destination->pool), error));
    TRY(job_identity(job, CHECKPOINT_FORMAT_VERSION, &destination->header.identity, error));
    destination->results_identity =
        results_identity(&destination->header.identity, &job->config.output);
    TRY(check_existing(destination, job, overwrite, error));
    /* A finished job needs no claim, and its folder may be read-only by now. */
    if (!claim_take(path, LEASE_SECONDS, &destination->claim, error))
        return destination->is_finished;
    TRY(check_existing(destination, job, overwrite, error)); /* the last holder may have ended */
    rows_file_settle(path);
    TRY(check_rows_file(destination, job, overwrite, error));
    return check_checkpoint(destination, job, overwrite, error);
}

bool destination_turn_to(Destination *destination, int component, Error *error) {
    checkpoint_close(destination->checkpoint);
    destination->checkpoint = NULL;
    destination->has_origin = false;
    destination->earlier_blockings = (Blockings){0};
    return origin_read_blockings(destination->checkpoint_path, component, &destination->pool,
                                 &destination->earlier_blockings, error);
}

/* All that decides what a task's values mean, so that it cannot be mistaken for another. */
static uint64_t layout_of(const Job *job, Task task, int version) {
    const Design *design = job_design(job, task.lead);
    const struct {
        int64_t version, n_basis;
        Blocking blocking;
    } layout = {version, factor_basis(design->order), design->blocking};
    return XXH3_64bits(&layout, sizeof layout);
}

bool destination_resume(Destination *destination, const Job *job, Study *study,
                        Resumption *resumption, Error *error) {
    *resumption = (Resumption){0};
    destination->header.grouped_from = job->plan.grouped_from;
    TRY(checkpoint_open(destination->checkpoint_path, job->config.component, &destination->header,
                        destination->claim, &destination->checkpoint, error));
    const DataConfig *data = &job->config.data;
    checkpoint_limit_permissions(
        destination->checkpoint,
        permissions_limit(destination->checkpoint_path, data->file, data->test));
    for (;;) {
        Record record;
        bool found = false, ok = true;
        int64_t n_used = 0;
        TRY(checkpoint_read(destination->checkpoint, &record, &found, &resumption->lost_bytes,
                            error));
        if (!found)
            return true;
        destination->has_origin |= origin_ends_with(&record);
        const bool has_model = record.task.lead >= 0 && record.task.lead < job->grid.n_models;
        for (int version = 1; has_model && version <= TASK_LAYOUT_VERSION; version++)
            if (record.layout == layout_of(job, record.task, version))
                ok = study_restore(study, task_from_disk(record.task), version, &record.output,
                                   &n_used, error);
        payload_free(&record.output);
        TRY(ok);
        resumption->n_used += n_used;
        resumption->n_unused += n_used == 0 && record.task.lead >= 0;
    }
}

bool destination_record(Destination *destination, const Job *job, Task task, const Payload *output,
                        Error *error) {
    TRY(destination->has_origin || origin_write(destination->checkpoint, job, error));
    destination->has_origin = true;
    const Record record = {.task = task_to_disk(task),
                           .layout = layout_of(job, task, TASK_LAYOUT_VERSION),
                           .output = *output};
    return checkpoint_add(destination->checkpoint, &record, error);
}

void destination_drop_checkpoint(Destination *destination) {
    checkpoint_close(destination->checkpoint);
    destination->checkpoint = NULL;
    (void)unlink(destination->checkpoint_path); /* if it stays, the next run tries again */
}

void destination_close(Destination *destination) {
    checkpoint_close(destination->checkpoint);
    claim_release(destination->claim);
    pool_release(&destination->pool);
    *destination = (Destination){0};
}
