data: {generate: {function: sine, rows: 200, noise: 0.3}}
replicates: 0
seed: 1
