#include "io/checkpoint/checkpoint.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* Enough that a small job never makes the file, and little enough to write in milliseconds. */
enum { BUFFER_BYTES = 2 << 20 };

/* A record's component is stored in the high byte of Task.grouped. */
enum { COMPONENT_UNIT = 256 };

/* Both are stored as they are in memory, and neither has padding. */
typedef struct {
    char magic[8];
    uint32_t format;
    char identity[IDENTITY_DIGITS];
    int32_t grouped_from;
    uint64_t checksum; /* of the above */
} FileHeader;

typedef struct {
    Task task;
    uint64_t layout;
    int64_t count;
    uint64_t values_checksum;
    uint64_t checksum; /* of the above, so that `count` is known to be good before it is used */
} RecordHeader;

_Static_assert(sizeof(FileHeader) == 56 && sizeof(RecordHeader) == 48, "the format is fixed");

struct Checkpoint {
    const char *path;
    int component;
    const Claim *claim;
    FileHeader header;
    bool header_is_written;
    int file;    /* -1 until it exists */
    int64_t end; /* of the whole records in the file */
    int64_t file_bytes;
    mode_t withheld; /* permissions that a new file lacks */
    struct aiocb sync;
    bool syncing, unsynced;
    size_t n_buffered;
    char buffer[]; /* [BUFFER_BYTES] whole records */
};

#define CHECKSUM_OF(header) XXH3_64bits(header, sizeof *(header) - sizeof(uint64_t))

static FileHeader file_header(const CheckpointHeader *given) {
    FileHeader header = {.magic = {'m', 'a', 'r', 'l', 'i', 'k', 'c', 'p'},
                         .format = given->format,
                         .grouped_from = given->grouped_from};
    memcpy(header.identity, given->identity.hex, IDENTITY_DIGITS);
    header.checksum = CHECKSUM_OF(&header);
    return header;
}

/* The number of bytes read, which is less only at the end of the file, or -1. */
static int64_t read_at(int file, void *bytes, int64_t length, int64_t offset) {
    int64_t done = 0;
    for (ssize_t step = 1; done < length && step > 0; done += step)
        if ((step = pread(file, (char *)bytes + done, (size_t)(length - done), offset + done)) < 0)
            return -1;
    return done;
}

static bool cannot(const char *verb, const char *path, int number, Error *error) {
    return FAILED(error, "cannot %s the checkpoint %s: %s", verb, path, strerror(number));
}

static CheckpointHeader header_of(const FileHeader *found, size_t length) {
    if (memcmp(found->magic, "marlikcp", MIN(length, sizeof found->magic)) != 0)
        return (CheckpointHeader){.state = CHECKPOINT_UNREADABLE};
    CheckpointHeader header = {.state =
                                   length < sizeof *found                      ? CHECKPOINT_ABSENT
                                   : found->format > CHECKPOINT_FORMAT_VERSION ? CHECKPOINT_NEWER
                                   : found->checksum != CHECKSUM_OF(found) ? CHECKPOINT_UNREADABLE
                                                                           : CHECKPOINT_READABLE,
                               .format = found->format,
                               .grouped_from = found->grouped_from};
    memcpy(header.identity.hex, found->identity, IDENTITY_DIGITS);
    return header;
}

bool checkpoint_inspect(const char *path, CheckpointHeader *header, Error *error) {
    *header = (CheckpointHeader){.state = CHECKPOINT_ABSENT};
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || cannot("read", path, errno, error);
    FileHeader found = {0};
    const int64_t length = read_at(file, &found, sizeof found, 0);
    const int number = errno;
    (void)close(file);
    if (length < 0)
        return cannot("read", path, number, error);
    *header = header_of(&found, (size_t)length);
    return true;
}

static bool open_file(const char *path, int component, int mode, const CheckpointHeader *header,
                      const Claim *claim, Checkpoint **opened, Error *error) {
    Checkpoint *checkpoint = *opened = malloc(sizeof *checkpoint + BUFFER_BYTES);
    if (!checkpoint)
        return succeeded(MARLIK_NO_MEMORY, error);
    *checkpoint = (Checkpoint){.path = path,
                               .component = component,
                               .claim = claim,
                               .header = file_header(header),
                               .file = open(path, mode | O_CLOEXEC),
                               .end = sizeof(FileHeader)};
    struct stat status = {0};
    if (checkpoint->file < 0 ? errno != ENOENT : fstat(checkpoint->file, &status) != 0)
        return cannot("open", path, errno, error);
    checkpoint->file_bytes = status.st_size;
    return true;
}

bool checkpoint_open(const char *path, int component, const CheckpointHeader *header,
                     const Claim *claim, Checkpoint **opened, Error *error) {
    return open_file(path, component, O_RDWR, header, claim, opened, error);
}

/* Steps over the records of other components. */
static bool read_header(Checkpoint *checkpoint, RecordHeader *header, bool *found, Error *error) {
    for (*found = false; !*found;) {
        const int64_t start = checkpoint->end + (int64_t)sizeof *header;
        if (start > checkpoint->file_bytes)
            return true;
        if (read_at(checkpoint->file, header, sizeof *header, checkpoint->end) < 0)
            return cannot("read", checkpoint->path, errno, error);
        if (header->checksum != CHECKSUM_OF(header) || header->count < 0 ||
            header->count > (checkpoint->file_bytes - start) / (int64_t)sizeof(double))
            return true;
        *found = header->task.grouped / COMPONENT_UNIT == checkpoint->component;
        if (!*found)
            checkpoint->end = start + header->count * (int64_t)sizeof(double);
    }
    header->task.grouped %= COMPONENT_UNIT;
    return true;
}

void checkpoint_limit_permissions(Checkpoint *checkpoint, mode_t limit) {
    checkpoint->withheld = ~limit;
}

static bool read_record(Checkpoint *checkpoint, Record *record, bool *found, Error *error) {
    RecordHeader header = {0};
    TRY(read_header(checkpoint, &header, found, error));
    if (!*found)
        return true;
    *found = false;
    const int64_t start = checkpoint->end + (int64_t)sizeof header;
    *record = (Record){.task = header.task, .layout = header.layout};
    TRY(payload_create(&record->output, header.count, error));
    const int64_t bytes = header.count * (int64_t)sizeof(double);
    const bool ok = read_at(checkpoint->file, record->output.values, bytes, start) >= 0 ||
                    cannot("read", checkpoint->path, errno, error);
    *found = ok && header.values_checksum == XXH3_64bits(record->output.values, (size_t)bytes);
    if (*found)
        checkpoint->end = start + bytes;
    else
        payload_free(&record->output);
    return ok;
}

bool checkpoint_peek(const char *path, int component, int stage, Record *record, bool *found,
                     Error *error) {
    Checkpoint *checkpoint = NULL;
    *found = false;
    bool ok = open_file(path, component, O_RDONLY | O_NONBLOCK, &(CheckpointHeader){0}, NULL,
                        &checkpoint, error);
    for (bool goes_on = ok; goes_on && !*found;) {
        bool is_whole = false;
        ok = read_record(checkpoint, record, &is_whole, error);
        goes_on = is_whole && record->task.lead < 0;
        *found = goes_on && record->task.stage == stage;
        if (is_whole && !*found)
            payload_free(&record->output);
    }
    checkpoint_close(checkpoint);
    return ok;
}

bool checkpoint_read(Checkpoint *checkpoint, Record *record, bool *found, int64_t *lost_bytes,
                     Error *error) {
    *found = false;
    TRY(read_record(checkpoint, record, found, error));
    *lost_bytes = *found ? 0 : MAX(checkpoint->file_bytes - checkpoint->end, 0);
    TRY(*lost_bytes == 0 || claim_check(checkpoint->claim, error));
    if (*lost_bytes > 0 && ftruncate(checkpoint->file, checkpoint->end) != 0)
        return cannot("write", checkpoint->path, errno, error);
    checkpoint->file_bytes -= *lost_bytes;
    return true;
}

static bool write_at(Checkpoint *checkpoint, const void *bytes, size_t length, int64_t offset,
                     Error *error) {
    checkpoint->unsynced = true;
    for (size_t done = 0; done < length;) {
        const ssize_t step = pwrite(checkpoint->file, (const char *)bytes + done, length - done,
                                    offset + (int64_t)done);
        if (step < 0)
            return cannot("write", checkpoint->path, errno, error);
        done += (size_t)step;
    }
    return true;
}

/* Appends `head` and `tail`. A failed write leaves a torn tail, which the next overwrites. */
static bool append(Checkpoint *checkpoint, const void *head, size_t head_bytes, const void *tail,
                   size_t tail_bytes, Error *error) {
    TRY(claim_check(checkpoint->claim, error));
    if (checkpoint->file < 0 &&
        (checkpoint->file = open(checkpoint->path, O_RDWR | O_CREAT | O_CLOEXEC,
                                 0666 & ~checkpoint->withheld)) < 0)
        return cannot("write", checkpoint->path, errno, error);
    if (!checkpoint->header_is_written)
        TRY(write_at(checkpoint, &checkpoint->header, sizeof(FileHeader), 0, error));
    checkpoint->header_is_written = true;
    TRY(write_at(checkpoint, head, head_bytes, checkpoint->end, error));
    TRY(write_at(checkpoint, tail, tail_bytes, checkpoint->end + (int64_t)head_bytes, error));
    checkpoint->end += (int64_t)(head_bytes + tail_bytes);
    return true;
}

bool checkpoint_flush(Checkpoint *checkpoint, Error *error) {
    if (checkpoint->n_buffered > 0)
        TRY(append(checkpoint, checkpoint->buffer, checkpoint->n_buffered, NULL, 0, error));
    checkpoint->n_buffered = 0;
    return true;
}

bool checkpoint_add(Checkpoint *checkpoint, const Record *record, Error *error) {
    const size_t bytes = (size_t)record->output.count * sizeof(double);
    RecordHeader header = {.task = record->task,
                           .layout = record->layout,
                           .count = record->output.count,
                           .values_checksum = XXH3_64bits(record->output.values, bytes)};
    header.task.grouped = (int16_t)(header.task.grouped + COMPONENT_UNIT * checkpoint->component);
    header.checksum = CHECKSUM_OF(&header);
    if (checkpoint->n_buffered + sizeof header + bytes > BUFFER_BYTES)
        TRY(checkpoint_flush(checkpoint, error));
    if (sizeof header + bytes > BUFFER_BYTES)
        return append(checkpoint, &header, sizeof header, record->output.values, bytes, error);
    char *place = checkpoint->buffer + checkpoint->n_buffered;
    memcpy(place, &header, sizeof header);
    if (bytes > 0)
        memcpy(place + sizeof header, record->output.values, bytes);
    checkpoint->n_buffered += sizeof header + bytes;
    return true;
}

/* The errno value of the background sync if that has ended, and otherwise 0. */
static int finish_sync(Checkpoint *checkpoint, bool wait) {
    const struct aiocb *const list[] = {&checkpoint->sync};
    while (checkpoint->syncing) {
        const int number = aio_error(&checkpoint->sync);
        if (number != EINPROGRESS) {
            (void)aio_return(&checkpoint->sync);
            checkpoint->syncing = false;
            return number;
        }
        if (!wait)
            break;
        (void)aio_suspend(list, 1, NULL);
    }
    return 0;
}

bool checkpoint_save(Checkpoint *checkpoint, Error *error) {
    TRY(checkpoint_flush(checkpoint, error));
    const int number = finish_sync(checkpoint, false);
    if (number != 0)
        return cannot("write", checkpoint->path, number, error);
    if (checkpoint->syncing || !checkpoint->unsynced)
        return true;
    checkpoint->sync =
        (struct aiocb){.aio_fildes = checkpoint->file, .aio_sigevent.sigev_notify = SIGEV_NONE};
    checkpoint->syncing = aio_fsync(O_DSYNC, &checkpoint->sync) == 0;
    checkpoint->unsynced = !checkpoint->syncing;
    return checkpoint->syncing || cannot("write", checkpoint->path, errno, error);
}

bool checkpoint_sync(Checkpoint *checkpoint, Error *error) {
    TRY(checkpoint_flush(checkpoint, error));
    int number = finish_sync(checkpoint, true);
    if (number == 0 && checkpoint->unsynced && fdatasync(checkpoint->file) != 0)
        number = errno;
    checkpoint->unsynced = number != 0;
    return number == 0 || cannot("write", checkpoint->path, number, error);
}

void checkpoint_close(Checkpoint *checkpoint) {
    if (!checkpoint)
        return;
    (void)finish_sync(checkpoint, true);
    if (checkpoint->file >= 0)
        (void)close(checkpoint->file);
    free(checkpoint);
}
