"""Runs a study and analyses it with xarray and pandas: python workflows/analyse_study.py [STUDY]"""

import sys
from pathlib import Path

import varimp

study = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "configs" / "quickstart.yaml"
results = varimp.run(study)
factors = results.attrs["factors"]

# A ready-made table, reshaped for a paper.
table = varimp.agreement(results, by=factors)
print("Kendall's tau with", results.attrs["reference"])
print(
    table.pivot(index=factors, columns="method", values=["kendall_tau", "kendall_tau_se"])
    .round(3)
    .to_string()
)

# A question of your own: how much of its total does each method give to its top predictor?
scores = results.importance.chunk(replication=10_000)  # in pieces, so that a large store fits in memory
top_share = (scores.max("predictor") / abs(scores).sum("predictor")).mean("replication")
print("\nThe top predictor's share")
print(
    top_share.to_dataframe("share")
    .reset_index()
    .pivot(index=factors, columns="method_name", values="share")
    .round(3)
)

# The replication with the most disagreement, drawn again.
worst = varimp.worst_cases(results).sort_values("kendall_tau").iloc[0]
print()
print(varimp.replay(results.encoding["source"], worst.condition, worst.replication, study=study))
