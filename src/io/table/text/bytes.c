#include "io/table/text/bytes.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { GZIP_ONLY = 16 + MAX_WBITS, MAGIC_BYTES = 2 };

struct ByteSource {
    const char *path;
    FILE *file;
    bool is_gzip, in_member;
    z_stream stream; /* its input is what has been read into `packed`, and not yet used */
    unsigned char packed[1 << 16];
};

static bool check_file(const ByteSource *source, Error *error) {
    return !ferror(source->file) ||
           BAD_INPUT(error, "cannot read %s: %s", source->path, strerror(errno));
}

static bool fill(ByteSource *source, size_t size, Error *error) {
    source->stream.next_in = source->packed;
    source->stream.avail_in = (uInt)fread(source->packed, 1, size, source->file);
    return check_file(source, error);
}

bool bytes_open(const char *path, ByteSource **opened, Error *error) {
    ByteSource *source = *opened = calloc(1, sizeof *source);
    if (!source)
        return succeeded(MARLIK_NO_MEMORY, error);
    source->path = path;
    source->file = fopen(path, "rbe");
    if (!source->file)
        return BAD_INPUT(error, "cannot open %s: %s", path, strerror(errno));
    TRY(fill(source, MAGIC_BYTES, error));
    source->is_gzip = memcmp(source->packed, "\x1f\x8b", MAGIC_BYTES) == 0;
    return !source->is_gzip || inflateInit2(&source->stream, GZIP_ONLY) == Z_OK ||
           succeeded(MARLIK_NO_MEMORY, error);
}

void bytes_close(ByteSource *source) {
    if (source && source->is_gzip)
        (void)inflateEnd(&source->stream);
    if (source && source->file)
        (void)fclose(source->file); /* any failure showed in a read */
    free(source);
}

static bool unpack(ByteSource *source, Error *error) {
    z_stream *stream = &source->stream;
    while (stream->avail_out > 0) {
        TRY(stream->avail_in > 0 || fill(source, sizeof source->packed, error));
        if (stream->avail_in == 0 && !source->in_member)
            return true;
        const int status = inflate(stream, Z_NO_FLUSH);
        source->in_member = status == Z_OK;
        if (status == Z_MEM_ERROR)
            return succeeded(MARLIK_NO_MEMORY, error);
        if (status != Z_OK && (status != Z_STREAM_END || inflateReset(stream) != Z_OK))
            return BAD_INPUT(error,
                             "cannot read %s: it is gzipped, and truncated, damaged or followed by "
                             "other bytes",
                             source->path);
    }
    return true;
}

bool bytes_read(ByteSource *source, char *buffer, int size, int *count, Error *error) {
    z_stream *stream = &source->stream;
    if (source->is_gzip) {
        stream->next_out = (unsigned char *)buffer;
        stream->avail_out = (uInt)size;
        TRY(unpack(source, error));
        *count = size - (int)stream->avail_out;
        return true;
    }
    const size_t n_first = stream->avail_in; /* those that showed it to be plain */
    memcpy(buffer, source->packed, n_first);
    stream->avail_in = 0;
    *count = (int)(n_first + fread(buffer + n_first, 1, (size_t)size - n_first, source->file));
    return check_file(source, error);
}
