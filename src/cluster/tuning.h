/* Defaults of the libraries under a rank. What the environment has chosen stays as it is. */
#pragma once

/* Before MPI starts: one BLAS thread, and no search for networks that the job does not need. */
void tune_process(void);

/* The first of those alone, for commands that start no MPI. */
void use_one_blas_thread(void);
