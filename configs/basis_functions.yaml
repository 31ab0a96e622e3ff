# Powers, Gaussians and sigmoids on [-1, 1] (PRML Figure 3.1), which `marlik basis` gives.
data:
  generate: {function: sine, range: [-1, 1], rows: 50, noise: 0.3}
models:
  - {family: polynomial, degree: 11}
  - {family: gaussian, count: 11}
  - {family: sigmoid, count: 11, width: 0.5}
replicates: 0
output: {file: basis_functions.h5, keep_models: all}
