# Evidence against polynomial degree (PRML Figure 3.14), with the book's alpha and beta. It dips at
# degree 2, as a sine gains nothing from a square, and falls slowly once the curve is captured.
#
# The book's figure peaks at degree 3, and this at 4. In raw powers on [0, 1] a cubic needs weights of
# (10, -29, 19), which are large for a prior sd of 14. A quartic fits no better, but with smaller
# weights, whose prior costs 1.8 nats less. With a smaller alpha, such as 0.001, or without `raw`,
# degree 3 wins.
data:
  generate: {function: sine, rows: 10, noise: 0.3, spacing: even}
models:
  - {family: polynomial, degree: 0..9, raw: true}
prior: {intercept: shared, alpha: 0.005, beta: 11.1}
replicates: 200
output: {file: evidence_by_degree.h5}
