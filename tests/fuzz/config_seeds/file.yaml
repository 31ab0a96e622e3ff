data:
  file: a.csv
  target: "caf\u00e9"
  inputs: [x, "2", Age]
  test: ~/b.csv
  weights: null
  duplicates: merge
models:
  - {family: polynomial, degree: &sizes [0..3, 5], raw: true, interactions: 2}
  - {family: legendre, degree: *sizes, inputs: [x, age], log: [age]}
  - {family: gaussian, count: [4, 9], width: [1, 2.5], layout: tensor, inputs: [x, Age]}
  - {family: linear, count: 1..2}
  - {sum: [{family: bspline, count: 4, inputs: x}, {family: fourier, harmonics: 2, period: [0.9, 1], inputs: /x}]}
prior: {intercept: shared, alpha: 1e-3, beta: auto}
resources: {memory: 1.5GiB, group_size: 2, time_limit: 1-02:03:04, checkpoint_every: 0.5}
output: {file: "r\u00e9s.h5", keep_data: yes, keep_models: all}
