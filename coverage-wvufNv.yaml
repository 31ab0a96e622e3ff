data: {generate: {function: sine, rows: 10, noise: 0.3}}
replicates: 0
seed: 1
