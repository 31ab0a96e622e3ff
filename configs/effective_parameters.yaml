# How the evidence chooses alpha for nine Gaussians, and how the weights grow with gamma (PRML Figures
# 3.16 and 3.17). The ridge fits give the test error at ln alpha = ln lambda + ln beta, from -5 to 5.
data:
  generate: {function: sine, rows: 25, noise: 0.3}
models:
  - {family: gaussian, count: 9, width: 0.6}
prior: {intercept: shared, beta: 11.1}
replicates: 200
estimators:
  - {method: ridge, ln_lambda: {from: -7.4, to: 2.6, count: 41}}
output: {file: effective_parameters.h5}
