/* Giving every rank the job that rank 0 loaded. Rows held in memory are held once a node; long
 * HDF5 data is opened again by each rank, which reads its own slabs. */
#pragma once

#include "plan/plan.h"

/* Collective over all ranks, once rank 0 has succeeded in job_load. The others pass a zeroed job,
 * and get its config, dataset and grid. If one rank fails all do, with the same error. */
bool job_share(Job *job, Error *error);

/* Collective. Call it after job_share, whether or not that succeeded, and before job_free and
 * MPI_Finalize. The rows cannot be read afterwards. */
void job_unshare(Job *job);
