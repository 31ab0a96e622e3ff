/* The peak resident memory of a job's ranks. Rank 0 runs tasks like the others and also holds the
 * results, so its peak is the job's. */
#pragma once

#include "stage/job.h"

typedef struct {
    double least;   /* with one ungrouped design open at a time */
    double rows;    /* the part of that which holds the data */
    double fixed;   /* that and the program: the part that no smaller model saves */
    double results; /* the part that grows with the replicates, and with the grid */
    bool indexable; /* whether no rank gets a matrix too large for LAPACK's ints */
} Footprint;

/* For the plan's designs and group size. Fills in window_halvings, held_bytes, task_bytes,
 * open_bytes and peak_bytes, which after loading is within machine->memory if `least` is. */
Footprint footprint_fill(Job *job, const Machine *machine);

/* Three digits, rounded up, such as "1.25 GB". */
typedef struct {
    char text[24];
} BytesText;
BytesText bytes_text(double bytes);
