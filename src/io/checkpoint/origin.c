#include "io/checkpoint/origin.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "io/job.h"
#include "io/whole_file.h"
#include "version.h"

enum { RECORD_BLOCKINGS = -1, RECORD_CONFIG = -3, RECORD_VERDICTS = -4, BLOCKING_VALUES = 12 };

/* In format 2, the record of the verdicts had another length, and only its start means the same. */
enum { FORMAT_2_VERDICTS = 17, SHARED_VERDICTS = 11 };

_Static_assert(sizeof(Blocking) == BLOCKING_VALUES * sizeof(double), "the format is fixed");
_Static_assert(sizeof(Verdicts) == 21 * sizeof(double), "the format is fixed");

/* The config's text opens with this line. */
#define WRITTEN_BY "# marlik " MARLIK_VERSION " (commit " MARLIK_COMMIT ")\n"

static Identity identity_of(const char *text, uint64_t seed) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(text, strlen(text), seed);
    Identity identity;
    (void)snprintf(identity.hex, sizeof identity.hex, "%016" PRIx64 "%016" PRIx64,
                   (uint64_t)hash.high64, (uint64_t)hash.low64);
    return identity;
}

bool job_identity(const Job *job, uint32_t format, Identity *identity, Error *error) {
    Pool pool = {0};
    const char *text = NULL;
    const bool ok = config_format(&job->config, CONFIG_IDENTITY, &pool, &text, error);
    if (ok)
        *identity = identity_of(text, job->config.data.file || format == 1 ? job->dataset.hash : 0);
    pool_release(&pool);
    return ok;
}

Identity results_identity(const Identity *job, const OutputConfig *output) {
    return identity_of(job->hex, 2 * (uint64_t)output->keep_models + output->keep_data);
}

bool job_resumes_format_1(const Job *job) {
    return job->config.lists_models && job_origin(job) == 0;
}

static const char *checkpoint_beside(const Config *config, Pool *pool) {
    Error ignored; /* the run reports it */
    const char *output = config->output.file;
    return follow_links(&output, pool, &ignored) ? pool_printf(pool, "%s.checkpoint", output)
                                                 : NULL;
}

/* The config that another version stored for the same request, or NULL. */
static const char *earlier_config(const char *path, const Config *config, Pool *pool) {
    Record record = {0};
    bool found = false;
    Error ignored;
    const char *text = NULL;
    if (path &&
        checkpoint_peek(path, config->component, RECORD_CONFIG, &record, &found, &ignored) &&
        found && record.layout == config->request_hash)
        text = pool_printf(pool, "%.*s", (int)(record.output.count * sizeof(double)),
                           (const char *)record.output.values);
    payload_free(&record.output);
    return text && strncmp(text, WRITTEN_BY, strlen(WRITTEN_BY)) != 0 ? text : NULL;
}

/* The loader takes each only if the rows are still those that it was reached for. */
static void recall_verdicts(const char *path, Job *job) {
    Record record = {0};
    bool found = false;
    Error ignored;
    const Payload *stored = &record.output;
    const int component = job->config.data.together ? 1 : job->config.component;
    if (path && checkpoint_peek(path, component, RECORD_VERDICTS, &record, &found, &ignored) &&
        found && record.layout == job->config.request_hash &&
        (stored->count == DOUBLES_IN(Verdicts) || stored->count == FORMAT_2_VERDICTS)) {
        Verdicts verdicts = {0};
        memcpy(&verdicts, stored->values,
               stored->count == FORMAT_2_VERDICTS ? SHARED_VERDICTS * sizeof(double)
                                                  : sizeof verdicts);
        if ((uint64_t)verdicts.n_outliers <= MAX_OUTLIERS &&
            (uint64_t)verdicts.transform < TRANSFORM_AUTO)
            job->dataset.verdicts = verdicts;
    }
    payload_free(&record.output);
}
static bool load_as_before(const char *path, const char *text, int64_t memory, Referee *referee,
                           Job *job) {
    Error ignored; /* on failure, the caller loads the job with today's defaults */
    CheckpointHeader header;
    Identity identity;
    TRY(config_adopt(&job->config, text, &ignored) &&
        job_load_data(job, memory, referee, &ignored));
    TRY(checkpoint_inspect(path, &header, &ignored) && header.state == CHECKPOINT_READABLE);
    TRY(job_identity(job, header.format, &identity, &ignored));
    TRY(strcmp(identity.hex, header.identity.hex) == 0);
    const char *version = text + strspn(text, "# ");
    return ADD_NOTE(&job->dataset, &ignored, "The job keeps the defaults of %.*s, which began it.",
                    (int)strcspn(version, "\n"), version);
}

bool job_load_resuming(const JobRequest *request, Referee *referee, Job *job, Error *error) {
    LOCAL_POOL pool = {0};
    const char *path = checkpoint_beside(&job->config, &pool);
    recall_verdicts(path, job);
    if (job->config.data.together)
        return true;
    const char *text = earlier_config(path, &job->config, &pool);
    const bool is_as_before = text && load_as_before(path, text, request->memory, referee, job);
    if (!text || is_as_before)
        return is_as_before || job_load_data(job, request->memory, referee, error);
    job_free(job);
    return config_load(request, &job->config, error) &&
           job_load_data(job, request->memory, referee, error);
}

bool origin_recall(Job *job, Error *error) {
    LOCAL_POOL pool = {0};
    const char *path = checkpoint_beside(&job->config, &pool);
    recall_verdicts(path, job);
    const char *text = earlier_config(path, &job->config, &pool);
    return !text || config_adopt(&job->config, text, error);
}

/* Pads the bytes with zeros to whole values. */
static bool add_bytes(Checkpoint *checkpoint, int stage, uint64_t layout, const void *bytes,
                      size_t length, Error *error) {
    Record record = {.task = {.lead = -1, .stage = (int16_t)stage}, .layout = layout};
    TRY(payload_create(&record.output, divide_up((int64_t)length, sizeof(double)), error));
    record.output.values[record.output.count - 1] = 0;
    memcpy(record.output.values, bytes, length);
    const bool ok = checkpoint_add(checkpoint, &record, error);
    payload_free(&record.output);
    return ok;
}

static bool write_config(Checkpoint *checkpoint, const Config *config, Pool *pool, Error *error) {
    const char *text = NULL;
    TRY(config_format(config, CONFIG_WHOLE, pool, &text, error));
    text = pool_printf(pool, WRITTEN_BY "%s", text);
    return succeeded(pool_status(pool), error) &&
           add_bytes(checkpoint, RECORD_CONFIG, config->request_hash, text, strlen(text), error);
}

static bool write_blockings(Checkpoint *checkpoint, const Job *job, Pool *pool, Error *error) {
    Blocking *items = POOL_NEW(pool, Blocking, job->plan.n_designs);
    TRY(succeeded(pool_status(pool), error));
    size_t count = 0;
    for (int model = 0; model < job->grid.n_models; model++)
        if (job_design(job, model)->lead == model)
            items[count++] = job_design(job, model)->blocking;
    return add_bytes(checkpoint, RECORD_BLOCKINGS, 0, items, count * sizeof *items, error);
}

static bool write_verdicts(Checkpoint *checkpoint, const Job *job, Error *error) {
    const Verdicts *verdicts = &job->dataset.verdicts;
    return (verdicts->outlier_hash == 0 && verdicts->race_hash == 0) ||
           add_bytes(checkpoint, RECORD_VERDICTS, job->config.request_hash, verdicts,
                     sizeof *verdicts, error);
}
bool origin_write(Checkpoint *checkpoint, const Job *job, Error *error) {
    Pool pool = {0};
    const bool ok = write_config(checkpoint, &job->config, &pool, error) &&
                    write_verdicts(checkpoint, job, error) &&
                    write_blockings(checkpoint, job, &pool, error);
    pool_release(&pool);
    return ok;
}

bool origin_read_blockings(const char *path, int component, Pool *pool, Blockings *blockings,
                           Error *error) {
    Record record = {0};
    bool found = false;
    TRY(checkpoint_peek(path, component, RECORD_BLOCKINGS, &record, &found, error));
    const int64_t count = record.output.count / BLOCKING_VALUES;
    Blocking *items = POOL_NEW(pool, Blocking, count);
    if (items && count > 0) {
        memcpy(items, record.output.values, sizeof(Blocking) * count);
        *blockings = (Blockings){items, count};
    }
    payload_free(&record.output);
    return succeeded(pool_status(pool), error);
}

bool origin_ends_with(const Record *record) {
    return record->task.lead < 0 && record->task.stage == RECORD_BLOCKINGS;
}
