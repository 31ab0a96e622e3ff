# The posterior of a straight line narrows as rows arrive. The report draws all of PRML Figure 3.7.
data:
  generate: {function: polynomial, coefficients: [-0.3, 0.5], range: [-1, 1], rows: 20, noise: 0.2}
models:
  - {family: polynomial, degree: 1, raw: true}
prior: {intercept: shared, alpha: 2, beta: 25}
replicates: 0
output: {file: sequential_learning.h5}
