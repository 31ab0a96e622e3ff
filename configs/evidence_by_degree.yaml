# Evidence against polynomial degree (PRML Figure 3.14), with the book's alpha and beta. It dips at
# degree 2, as a sine gains nothing from a square, and falls slowly once the curve is captured.
data:
  generate: {function: sine, rows: 10, noise: 0.3, spacing: even}
models:
  - {family: polynomial, degree: 0..9, raw: true}
prior: {intercept: shared, alpha: 0.005, beta: 11.1}
replicates: 200
output: {file: evidence_by_degree.h5}
