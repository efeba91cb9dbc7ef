# The study that `numpy_study` mirrors.
name: linear
seed: 1
replications: 1000000
population:
  predictors: 10
  correlations: {kind: lkj}
  outcome: {kind: coefficients, distribution: {kind: normal}, r2: 0.5}
sample: {n: 200}
methods:
  shapley: {}
  relative_weights: {}
