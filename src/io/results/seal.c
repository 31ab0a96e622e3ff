#include "io/results/seal.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/numbers.h"

enum { BLOCK_BYTES = 1 << 16 };

static const char MAGIC[] = "marliksl";

typedef struct {
    char magic[sizeof MAGIC - 1];
    XXH64_canonical_t checksum; /* each block's hash is the seed of the next */
} Seal;

/* For the first `size` bytes. */
static bool make_seal(int file, off_t size, Seal *seal) {
    char block[BLOCK_BYTES];
    uint64_t hash = 0;
    for (off_t done = 0; done < size; done += BLOCK_BYTES) {
        const ssize_t length = MIN(BLOCK_BYTES, size - done);
        if (pread(file, block, length, done) != length)
            return false;
        hash = XXH3_64bits_withSeed(block, length, hash);
    }
    memcpy(seal->magic, MAGIC, sizeof seal->magic);
    XXH64_canonicalFromHash(&seal->checksum, hash);
    return true;
}

bool seal_add(const char *path) {
    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return false;
    Seal seal;
    const off_t size = lseek(file, 0, SEEK_END);
    const bool written = size >= 0 && make_seal(file, size, &seal) &&
                         pwrite(file, &seal, sizeof seal, size) == sizeof seal;
    return close(file) == 0 && written;
}

bool seal_is_broken(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    Seal stored, found;
    const off_t size = lseek(file, 0, SEEK_END) - (off_t)sizeof stored;
    const bool is_sealed = size > 0 && pread(file, &stored, sizeof stored, size) == sizeof stored &&
                           memcmp(stored.magic, MAGIC, sizeof stored.magic) == 0;
    const bool is_broken =
        is_sealed && !(make_seal(file, size, &found) && memcmp(&stored, &found, sizeof found) == 0);
    (void)close(file); /* it was only read */
    return is_broken;
}
