# Which of 22 models best explains 60 noisy points of sin 2 pi x? The data are generated, so the
# true bias and variance of each model can be set beside its evidence.
data:
  generate: {function: sine, rows: 60, noise: 0.3}
models:
  - {family: polynomial, degree: 0..9}
  - {family: gaussian, count: [4, 6, 9, 24], width: [1, 2]}
  - {family: sigmoid, count: [4, 6, 9, 24]}
replicates: 500
output: {file: demo.h5}
