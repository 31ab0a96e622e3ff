/* Defaults of the libraries under a rank. What the user or the site has chosen stays as it is. */
#pragma once

/* Before MPI starts: one BLAS thread, and no time lost on hardware that is not there. */
void tune_process(void);

/* The first of those alone, for commands that start no MPI. */
void use_one_blas_thread(void);

/* After MPI has started. */
void tune_launcher_link(void);
