# The posterior of a straight line narrows as rows arrive (PRML Figure 3.7). The figure's other rows
# are --set data.generate.rows=1 and 2, which are the first of these.
data:
  generate: {function: polynomial, coefficients: [-0.3, 0.5], range: [-1, 1], rows: 20, noise: 0.2}
models:
  - {family: polynomial, degree: 1, raw: true}
prior: {intercept: shared, alpha: 2, beta: 25}
replicates: 0
output: {file: sequential_learning.h5}
