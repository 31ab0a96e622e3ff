/* Defaults of the libraries under a rank. What the user or the site has chosen stays as it is. */
#pragma once

/* Before MPI starts: one BLAS thread, and no time lost on hardware that is not there. */
void tune_process(void);

/* After MPI has started. */
void tune_launcher_link(void);
