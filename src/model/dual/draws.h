/* Functions drawn from the posterior of a process, as deviates of variance 1: a draw at x is its
 * mean plus its sd times the deviate. A deviate depends on the seed, the draw's number and x alone,
 * so any blocks of rows show the same functions. */
#pragma once

#include "covariance/waves.h"
#include "model/dual/process.h"

/* One set of waves has the prior's covariance only roughly, so the draws take several in turn.
 * Time and memory go as sets x inputs, so many inputs get fewer, and so do sweeps. */
enum { MAX_WAVE_SETS = 128, SWEPT_WAVE_SETS = 16, MAX_SETS_BY_INPUTS = 4096 };

typedef struct {
    Process *process;
    uint64_t seed;
    int count, n_sets;
    Waves *sets;
    double *frequencies, *level_normals;
    double *at_rows; /* [rows x count] each prior function, plus noise, whitened */
    double *offsets; /* [count] as in dual_form_whiten_targets */
    double *values;  /* [N_WAVES x PROCESS_BLOCK], or one wave's frequencies */
} ProcessDraws;

/* For `count` draws. Takes from the pool; check it afterwards. */
ProcessDraws process_draws_new(Pool *pool, int max_rows, int n_inputs, int count, bool for_sweeps);

/* The process must not be fitted again while it is drawn from. */
void process_draws_start(ProcessDraws *draws, Process *process, uint64_t seed);

/* Writes the variances that process_predict gives, and the deviates (points x count). */
void process_draw(ProcessDraws *draws, const Points *points, double *variances, double *deviates,
                  int ld);
