# The bias-variance trade-off (PRML Figures 3.5 and 3.6): 24 Gaussians fitted to many sets of 25
# points, under a sweep of ridge penalties. /estimators holds the terms and /ensemble the curves.
# For the book's three panels: --set 'estimators={method: ridge, ln_lambda: [2.6, -0.31, -2.4]}'
data:
  generate: {function: sine, rows: 25, noise: 0.3}
models:
  - {family: gaussian, count: 24, width: 2.3} # a standard deviation of 0.1
prior: {intercept: shared}
replicates: 1000
estimators:
  - {method: ridge, ln_lambda: {from: -3, to: 2.6, count: 29}}
output: {file: bias_variance.h5}
