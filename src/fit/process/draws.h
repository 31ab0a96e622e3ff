/* Functions drawn from the posterior of a process, as standard normal deviates: a draw at x is its
 * mean plus its sd times the deviate. A deviate depends on the seed, the draw's number and x alone,
 * so any blocks of rows show the same functions. Each point's distribution is exact, and the
 * correlation between points is that of a prior made of DRAW_WAVES random waves. */
#pragma once

#include "fit/process/process.h"

enum { DRAW_WAVES = 2048 };

typedef struct {
    const Process *process;
    uint64_t seed;
    double *frequencies; /* for each wave: its inputs, then the cosine and sine of the season */
    double *phases, *amplitudes;
    double *at_rows;  /* [DRAW_WAVES x rows] */
    double *loadings; /* [(DRAW_WAVES + rows) x PROCESS_BLOCK], as two matrices */
    double *normals;
} ProcessDraws;

/* Takes from the pool; check it afterwards. */
ProcessDraws process_draws_new(Pool *pool, int max_rows, int n_inputs);

/* The process must not change while it is drawn from. */
void process_draws_start(ProcessDraws *draws, const Process *process, uint64_t seed);

/* Writes the deviates (points x which.count) of the draws numbered `which`. */
void process_draw(ProcessDraws *draws, const Points *points, Span which, double *deviates,
                  int64_t ld);
