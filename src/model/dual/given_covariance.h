/* A process whose covariance is fixed, and comes with its rows. With N fitted rows, input j of any
 * row is its covariance with fitted row j, and input N is its own variance. It can only be fitted
 * to those rows and asked for held-out errors, so no grid holds it. */
#pragma once

#include "model/fitted.h"

Model given_covariance_model(int n_rows);
