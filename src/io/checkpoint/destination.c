#include "io/checkpoint/destination.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/config/config.h"
#include "io/results/file.h"

/* A checkpoint's first record is no task. It holds the Blockings, so that a version of marlik that
 * would cut the job differently can go on with it. */
enum { STAGE_OF_BLOCKINGS = -1, BLOCKING_VALUES = 12 };
_Static_assert(sizeof(Blocking) == BLOCKING_VALUES * sizeof(double), "the format is fixed");

static Identity identity_of(const char *text, uint64_t seed) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(text, strlen(text), seed);
    Identity identity;
    (void)snprintf(identity.hex, sizeof identity.hex, "%016" PRIx64 "%016" PRIx64,
                   (uint64_t)hash.high64, (uint64_t)hash.low64);
    return identity;
}

static bool identify(Destination *destination, const Job *job, Error *error) {
    const char *text = NULL;
    TRY(config_format(&job->config, CONFIG_IDENTITY, &destination->pool, &text, error));
    destination->task_identity = identity_of(text, job->dataset.hash);
    const OutputConfig *output = &job->config.output;
    destination->results_identity = identity_of(
        destination->task_identity.hex, 2 * (uint64_t)output->keep_models + output->keep_data);
    return true;
}

static bool check_not_input(const Job *job, const char *config_path, const char *path,
                            Error *error) {
    const char *inputs[] = {job->config.data.file, job->config.data.test, config_path};
    struct stat ours, theirs;
    if (stat(path, &ours) != 0)
        return true;
    if (!S_ISREG(ours.st_mode))
        return BAD_INPUT(error, "cannot write %s: it is %s", path,
                         S_ISDIR(ours.st_mode) ? "a folder" : "not an ordinary file");
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (inputs[i] && stat(inputs[i], &theirs) == 0 && theirs.st_dev == ours.st_dev &&
            theirs.st_ino == ours.st_ino)
            return BAD_INPUT(error, "%s is an input of this job; choose another output with -o",
                             path);
    return true;
}

static bool check_existing(Destination *destination, const char *path, bool overwrite,
                           Error *error) {
    if (overwrite || access(path, F_OK) != 0)
        return true;
    destination->is_finished = results_have_identity(path, destination->results_identity.hex);
    return destination->is_finished ||
           BAD_INPUT(error,
                     "%s exists and does not hold this job's results; replace it with "
                     "--overwrite, or choose another output with -o",
                     path);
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

static bool read_blockings(Destination *destination, Error *error) {
    Record record = {0};
    bool found = false;
    TRY(checkpoint_peek(destination->checkpoint_path, &record, &found, error));
    const int64_t count = found && record.task.stage == STAGE_OF_BLOCKINGS
                              ? record.output.count / BLOCKING_VALUES
                              : 0;
    Blocking *items = POOL_NEW(&destination->pool, Blocking, count);
    if (items && count > 0) {
        memcpy(items, record.output.values, sizeof(Blocking) * count);
        destination->earlier_blockings = (Blockings){items, count};
    }
    payload_free(&record.output);
    return succeeded(pool_status(&destination->pool), error);
}

static bool check_checkpoint(Destination *destination, bool overwrite, Error *error) {
    static const char *const problems[] = {
        [CHECKPOINT_OTHER_JOB] = "is the checkpoint of another job, with other settings or data",
        [CHECKPOINT_OTHER_FORMAT] = "is a checkpoint in a format that this version cannot read",
        [CHECKPOINT_UNREADABLE] = "is damaged, or is not a checkpoint",
    };
    CheckpointKind kind = CHECKPOINT_ABSENT;
    TRY(checkpoint_inspect(destination->checkpoint_path, &destination->task_identity, &kind,
                           &destination->earlier_grouped_from, error));
    if (destination->is_finished) {
        if (kind == CHECKPOINT_OURS) /* the job was killed just after its final write */
            destination_drop_checkpoint(destination);
        return true;
    }
    if (!problems[kind])
        return kind == CHECKPOINT_ABSENT || read_blockings(destination, error);
    if (overwrite)
        return set_aside(destination, error);
    return BAD_INPUT(error,
                     "%s %s; set it aside and start afresh with --overwrite, or choose another "
                     "output with -o",
                     destination->checkpoint_path, problems[kind]);
}

bool destination_open(Destination *destination, const Job *job, const char *config_path,
                      bool overwrite, Error *error) {
    const char *path = job->config.output.file;
    *destination = (Destination){.earlier_grouped_from = -1};
    destination->checkpoint_path = pool_printf(&destination->pool, "%s.checkpoint", path);
    TRY(succeeded(pool_status(&destination->pool), error));
    TRY(identify(destination, job, error));
    static const char *const suffixes[] = {"", ".checkpoint", ".claim", ".tmp"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *name = pool_printf(&destination->pool, "%s%s", path, suffixes[i]);
        TRY(succeeded(pool_status(&destination->pool), error));
        TRY(check_not_input(job, config_path, name, error));
    }
    TRY(check_existing(destination, path, overwrite, error));
    /* A finished job needs no claim, and its folder may be read-only by now. */
    if (!claim_take(path, LEASE_SECONDS, &destination->claim, error))
        return destination->is_finished;
    TRY(check_existing(destination, path, overwrite, error)); /* the last holder may have ended */
    return check_checkpoint(destination, overwrite, error);
}

/* All that decides what a task's values mean, so that it cannot be mistaken for another. */
static uint64_t layout_of(const Job *job, Task task) {
    const Design *design = job_design(job, task.lead);
    const struct {
        int64_t version, n_basis;
        Blocking blocking;
    } layout = {TASK_LAYOUT_VERSION, factor_basis(design->order), design->blocking};
    return XXH3_64bits(&layout, sizeof layout);
}

bool destination_resume(Destination *destination, const Job *job, Study *study,
                        Resumption *resumption, Error *error) {
    *resumption = (Resumption){0};
    TRY(checkpoint_open(destination->checkpoint_path, &destination->task_identity,
                        job->plan.grouped_from, destination->claim, &destination->checkpoint,
                        error));
    for (;;) {
        Record record;
        bool found = false, ok = true;
        int64_t n_used = 0;
        TRY(checkpoint_read(destination->checkpoint, &record, &found, &resumption->lost_bytes,
                            error));
        if (!found)
            return true;
        destination->has_records = true;
        if (record.task.lead >= 0 && record.task.lead < job->grid.n_models &&
            record.layout == layout_of(job, record.task))
            ok = study_restore(study, task_from_disk(record.task), &record.output, &n_used, error);
        payload_free(&record.output);
        TRY(ok);
        resumption->n_used += n_used;
        resumption->n_unused += n_used == 0 && record.task.stage != STAGE_OF_BLOCKINGS;
    }
}

static bool record_blockings(Destination *destination, const Job *job, Error *error) {
    Record record = {.task = {.lead = -1, .stage = STAGE_OF_BLOCKINGS}};
    TRY(payload_create(&record.output, (int64_t)BLOCKING_VALUES * job->plan.n_designs, error));
    double *next = record.output.values;
    for (int model = 0; model < job->grid.n_models; model++) {
        const Blocking *blocking = &job_design(job, model)->blocking;
        if (blocking->lead == model) {
            memcpy(next, blocking, sizeof *blocking);
            next += BLOCKING_VALUES;
        }
    }
    destination->has_records = checkpoint_add(destination->checkpoint, &record, error);
    payload_free(&record.output);
    return destination->has_records;
}

bool destination_record(Destination *destination, const Job *job, Task task, const Payload *output,
                        Error *error) {
    TRY(destination->has_records || record_blockings(destination, job, error));
    const Record record = {
        .task = task_to_disk(task), .layout = layout_of(job, task), .output = *output};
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
