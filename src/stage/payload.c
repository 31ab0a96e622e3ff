#include "stage/payload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/numbers.h"

/* A payload is filled whole, so huge pages cost no memory, and save most of its page faults. */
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

bool payload_ensure(Payload *payload, int64_t count, Error *error) {
    return payload->values || payload_create(payload, count, error);
}

bool payload_append(Payload *payload, const Payload *more, Error *error) {
    double *values = realloc(payload->values, sizeof(double) * (payload->count + more->count));
    if (!values)
        return succeeded(MARLIK_NO_MEMORY, error);
    append_values(values + payload->count, more->values, more->count);
    *payload = (Payload){values, payload->count + more->count};
    return true;
}

void payload_move(Payload *to, Payload *from) {
    payload_free(to);
    *to = *from;
    *from = (Payload){0};
}

void accumulate_values(double *total, const double *part, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        total[i] += part[i];
}
