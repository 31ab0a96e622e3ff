/* MPI for a job that shares its cores: waits that sleep, messages of any length, and agreement on
 * failure. If an MPI call itself fails, the rank prints why and aborts the job with exit code 1. */
#pragma once

#include <mpi.h>
#include <stdint.h>

#include "base/error.h"

void message_check(int code, const char *call);
#define MPI_CHECK(call) message_check(call, #call)

/* Makes unchecked calls, such as those inside ScaLAPACK, fail in the same way. */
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

/* Collective: all give the same length, and sleep until the last arrives. */
void message_broadcast(void *bytes, int64_t length, int root, MPI_Comm comm);

/* Collective: whether `ok` on every rank. If not, all get the Error of the lowest that failed. */
bool message_agree(bool ok, MPI_Comm comm, Error *error);
