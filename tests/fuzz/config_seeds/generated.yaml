data:
  generate: {function: polynomial, coefficients: [0, -25], range: [-5, 5], rows: 30, noise: 10, spacing: even}
replicates: 20
seed: 18446744073709551615
estimators:
  - {method: least_squares}
  - {method: ridge, ln_lambda: {from: -3, to: 2.6, count: 9}}
  - {method: lasso, ln_lambda: [-4, 0]}
  - {method: lq, q: 1.5, ln_lambda: 0}
  - {method: lms, rate: auto, passes: 20}
