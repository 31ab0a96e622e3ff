/* Defaults of the libraries under marlik. What the environment has chosen stays as it is, but only
 * OPENBLAS_NUM_THREADS, GOTO_NUM_THREADS and OMP_NUM_THREADS can ask for more BLAS threads. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* A rank computes on one thread and merges on another. Open MPI maps about 100 MB as it starts. */
enum { RANK_BLAS_THREADS = 2, MPI_ADDRESS_BYTES = 128 << 20 };

/* Before MPI starts: one BLAS thread, and no search for networks that the job does not need. */
void set_library_defaults(void);

/* Every thread that uses the BLAS calls this first, the main thread before any other. */
void use_one_blas_thread(void);

/* OpenBLAS retries for ever if it cannot map a buffer. So under `ulimit -v` or `ulimit -d` this has
 * it map those of `n_threads` now, and fails unless `spare_bytes` more would fit. */
bool reserve_blas_buffers(int n_threads, size_t spare_bytes, Error *error);
