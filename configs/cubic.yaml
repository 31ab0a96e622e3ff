# The evidence finds the true degree: t = x^3 - 25x plus noise, against degrees 0 to 7.
data:
  generate: {function: polynomial, coefficients: [0, -25, 0, 1], range: [-5, 5],
             rows: 30, noise: 10, spacing: even}
models:
  - {family: polynomial, degree: 0..7, raw: true}
prior: {intercept: shared}
replicates: 200
output: {file: cubic.h5}
