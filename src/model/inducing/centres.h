/* A process on long data, as a plain basis over some rows Z, its centres:
 *
 *   psi(x) = L^-1 k(Z, x), with L L' = k(Z, Z)        lack(x) = k(x, x) - |psi(x)|^2
 *
 * psi(x)'psi(x') is k(x, x') wherever lack is 0. */
#pragma once

#include "model/dual/process.h"

enum { MAX_CENTRES = 10000, MAX_CENTRE_SAMPLE = 20000 };

typedef struct {
    int max_centres;
    Covariance covariance;
    Points points; /* Z */
    double *root;  /* L; its leading dimension is max_centres */
} Centres;

/* Scratch for choosing. */
typedef struct {
    Points candidates;
    int *order, *pivots;
    double *features, *residual, *work;
} CentreChoice;

/* Both take from the pool; check it afterwards. */
Centres centres_new(Pool *pool, int max_centres, int n_inputs);
CentreChoice centre_choice_new(Pool *pool, int max_sample, int max_centres, int n_inputs);

/* Chooses up to max_centres rows of the sample, and makes the basis. It takes fewer where the
 * others would add only rounding error, as with copied rows or a very smooth covariance. */
marlik_status centres_choose(Centres *centres, const Covariance *covariance, const Points *sample,
                             CentreChoice *choice);

/* Makes the same basis again, to the bit, from a copy of centres->points. */
marlik_status centres_set(Centres *centres, const Covariance *covariance, const Points *points);

/* psi into features (points x centres), and lack unless it is NULL. */
void centres_features(const Centres *centres, const Points *points, double *features, int ld,
                      double *lack);

/* The mean of lack over some of the sample. A fit counts that much as noise, so a prediction's
 * variance gains max(0, lack(x) - this) / alpha. */
double centres_usual_lack(const Centres *centres, const Points *sample, CentreChoice *choice);

/* Fits the process whose posterior is what the basis lacks, for draws.h. */
marlik_status centres_lacking_process(const Centres *centres, Process *process);

/* Rough costs; the second is of one point. */
double centres_choose_seconds(const Covariance *covariance, int n_centres);
double centres_features_seconds(const Covariance *covariance, int n_centres);
