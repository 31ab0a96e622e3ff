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

/* A sixteenth of the wait so far, so that sleeping lengthens it by at most 6%. */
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

/* A long broadcast starts with a barrier in which early ranks sleep, since MPI_Bcast would spin. */
void message_broadcast(void *bytes, int64_t length, int root, MPI_Comm comm) {
    const int64_t chunk = message_chunk_bytes();
    if (length <= MIN(SHORT_BYTES, chunk)) {
        MPI_Request request;
        MPI_CHECK(MPI_Ibcast(bytes, (int)length, MPI_BYTE, root, comm, &request));
        message_wait(&request);
        return;
    }
    message_barrier(comm);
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
