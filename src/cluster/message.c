#include "cluster/message.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/numbers.h"

enum {
    MAX_CHUNK_BYTES = 1 << 30,
    SHORT_BYTES = 2048, /* every transport delivers this much in one step */
};

void message_check(int code, const char *call) {
    if (code == MPI_SUCCESS)
        return;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    (void)MPI_Error_string(code, reason, &length);
    (void)fprintf(stderr, "marlik: %s failed: %s\n", call, reason);
    (void)MPI_Abort(MPI_COMM_WORLD, EXIT_FAILED);
    _Exit(EXIT_FAILED);
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
static void on_error(MPI_Comm *comm, int *code, ...) {
    (void)comm;
    message_check(*code, "an MPI call");
}

void message_catch_errors(void) {
    MPI_Errhandler handler;
    MPI_CHECK(MPI_Comm_create_errhandler(on_error, &handler));
    MPI_CHECK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler));
    MPI_CHECK(MPI_Errhandler_free(&handler));
}

int message_rank(MPI_Comm comm) {
    int rank = 0;
    MPI_CHECK(MPI_Comm_rank(comm, &rank));
    return rank;
}

int message_n_ranks(MPI_Comm comm) {
    int n_ranks = 1;
    MPI_CHECK(MPI_Comm_size(comm, &n_ranks));
    return n_ranks;
}

/* In proportion, so that sleeping lengthens any wait by only a few per cent. */
double message_pause(double idle) {
    return MIN(MAX(idle / 16, 1e-5), 2e-3);
}

void message_wait(MPI_Request *request) {
    const double start = clock_now();
    for (;;) {
        int done = 0;
        MPI_CHECK(MPI_Test(request, &done, MPI_STATUS_IGNORE));
        if (done)
            return;
        clock_sleep(message_pause(clock_now() - start));
    }
}

void message_barrier(MPI_Comm comm) {
    MPI_Request request;
    MPI_CHECK(MPI_Ibarrier(comm, &request));
    message_wait(&request);
}

int64_t message_chunk_bytes(void) {
    const char *text = getenv("MARLIK_MESSAGE_BYTES");
    const int64_t bytes = text ? strtoll(text, NULL, 10) : 0;
    return bytes > 0 ? MIN(bytes, MAX_CHUNK_BYTES) : MAX_CHUNK_BYTES;
}

/* A long message opens with an empty one, for which either side can wait asleep. */
static int opening_bytes(int64_t length) {
    return length <= MIN(SHORT_BYTES, message_chunk_bytes()) ? (int)length : 0;
}

void message_send(const void *bytes, int64_t length, int to, int tag, MPI_Comm comm) {
    const int opening = opening_bytes(length);
    MPI_Request request;
    if (opening == length)
        MPI_CHECK(MPI_Isend(bytes, opening, MPI_BYTE, to, tag, comm, &request));
    else
        MPI_CHECK(MPI_Issend(bytes, 0, MPI_BYTE, to, tag, comm, &request));
    message_wait(&request);
    const int64_t chunk = message_chunk_bytes();
    for (int64_t at = opening; at < length; at += chunk)
        MPI_CHECK(MPI_Send((const char *)bytes + at, (int)MIN(chunk, length - at), MPI_BYTE, to,
                           tag, comm));
}

void message_receive(void *bytes, int64_t length, int from, int tag, MPI_Comm comm) {
    const int opening = opening_bytes(length);
    MPI_Request request;
    MPI_CHECK(MPI_Irecv(bytes, opening, MPI_BYTE, from, tag, comm, &request));
    message_wait(&request);
    const int64_t chunk = message_chunk_bytes();
    for (int64_t at = opening; at < length; at += chunk)
        MPI_CHECK(MPI_Recv((char *)bytes + at, (int)MIN(chunk, length - at), MPI_BYTE, from, tag,
                           comm, MPI_STATUS_IGNORE));
}

void message_broadcast(void *bytes, int64_t length, int root, MPI_Comm comm) {
    const int opening = opening_bytes(length);
    if (opening == length) {
        MPI_Request request;
        MPI_CHECK(MPI_Ibcast(bytes, opening, MPI_BYTE, root, comm, &request));
        message_wait(&request);
        return;
    }
    message_barrier(comm);
    const int64_t chunk = message_chunk_bytes();
    for (int64_t at = 0; at < length; at += chunk)
        MPI_CHECK(
            MPI_Bcast((char *)bytes + at, (int)MIN(chunk, length - at), MPI_BYTE, root, comm));
}

bool message_agree(bool ok, MPI_Comm comm, Error *error) {
    const int n_ranks = message_n_ranks(comm);
    const int mine = ok ? n_ranks : message_rank(comm);
    int lowest = n_ranks;
    MPI_Request request;
    MPI_CHECK(MPI_Iallreduce(&mine, &lowest, 1, MPI_INT, MPI_MIN, comm, &request));
    message_wait(&request);
    if (lowest == n_ranks)
        return ok;
    message_broadcast(error, sizeof *error, lowest, comm);
    return false;
}
