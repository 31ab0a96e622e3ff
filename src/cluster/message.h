/* MPI for a job that shares its cores: waits that sleep, messages of any length, and agreement on
 * failure. Once MPI itself has failed the ranks cannot agree on anything, so that alone prints a
 * message and aborts the job, with exit code 1. */
#pragma once

#include <mpi.h>
#include <stdint.h>

#include "base/error.h"

void message_check(int code, const char *call);
#define MPI_CHECK(call) message_check(call, #call)

/* Gives MPI_COMM_WORLD, and what is later derived from it, the same ending for calls that nobody
 * checks, such as those inside ScaLAPACK. */
void message_catch_errors(void);

int message_rank(MPI_Comm comm);
int message_n_ranks(MPI_Comm comm);

/* How long to sleep between polls after `idle` seconds in which nothing happened. */
double message_pause(double idle);

/* MPI_Wait without burning a core. Too slow to drive a bulk transfer. */
void message_wait(MPI_Request *request);
void message_barrier(MPI_Comm comm);

/* The most bytes in one MPI call: 1 GiB, or MARLIK_MESSAGE_BYTES, which must be the same on every
 * rank. */
int64_t message_chunk_bytes(void);

/* Both sides give the same length. They sleep until the other side arrives and then move the bytes
 * at full speed, with no copy. */
void message_send(const void *bytes, int64_t length, int to, int tag, MPI_Comm comm);
void message_receive(void *bytes, int64_t length, int from, int tag, MPI_Comm comm);
void message_broadcast(void *bytes, int64_t length, int root, MPI_Comm comm);

/* Collective: whether `ok` on every rank. If not, all get the Error of the lowest that failed. */
bool message_agree(bool ok, MPI_Comm comm, Error *error);
