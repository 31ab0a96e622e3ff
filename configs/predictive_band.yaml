# The predictive band of nine Gaussians (PRML Figure 3.8), which `marlik predict` gives. The figure's
# other panels are --set data.generate.rows=1, 2 and 4.
data:
  generate: {function: sine, rows: 25, noise: 0.3}
models:
  - {family: gaussian, count: 9}
prior: {intercept: shared, alpha: 2, beta: 11.1} # 1/beta is the variance of the noise
replicates: 0
output: {file: predictive_band.h5, keep_data: true}
