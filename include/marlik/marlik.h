/* libmarlik: Bayesian linear regression, t = w0 + w'phi(x) + noise. The library has no shared
 * state, never prints and never exits. Objects that are only read may be shared among threads. */
#ifndef MARLIK_MARLIK_H
#define MARLIK_MARLIK_H

#include "marlik/basis.h"
#include "marlik/data.h"
#include "marlik/estimate.h"
#include "marlik/evidence.h"
#include "marlik/posterior.h"
#include "marlik/process.h"
#include "marlik/tuned.h"
#include "marlik/types.h"

#endif
