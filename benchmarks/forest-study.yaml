name: forest
seed: 1
replications: 2500
factors:
  predictors: [5, 10]
  n: [100, 400]
population:
  predictors: $predictors
  correlations: {kind: lkj}
  outcome: {kind: coefficients, distribution: {kind: normal}, r2: 0.5}
sample: {n: $n}
methods:
  shapley: {}
  forest_permutation: {}
