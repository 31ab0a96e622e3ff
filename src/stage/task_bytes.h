/* The memory that one task touches while it runs, with its input and output. Each term stands for
 * an allocation in a stage's code, and must change with it. Bytes are doubles, since a job that is
 * to be refused may pass any integer. */
#pragma once

#include "stage/task.h"

/* The largest input and output among a stage's tasks. */
double stage_input_bytes(const Job *job, const Design *design, Stage stage);
double stage_output_bytes(const Job *job, const Design *design, Stage stage);

/* The most that a rank needs for a task of this stage, alone or as one of a group. */
double stage_task_bytes(const Job *job, const Machine *machine, const Design *design, Stage stage);

/* Rank 0's scratch for merging two factors, and for handing a posterior to the writer. */
double merge_bytes(const Machine *machine, const Design *design);
double posterior_bytes(const Job *job, const Machine *machine, const Design *design);

/* Whether LAPACK and ScaLAPACK, which count in ints, can index the design's matrices. */
bool design_is_indexable(const Job *job, const Design *design);
