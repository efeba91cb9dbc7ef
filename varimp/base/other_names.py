"""What other software and the literature call varimp's methods and options."""

_CALLED = {
    "shapley": "lmg dominance general_dominance shapley_regression kruskal",
    "relative_weights": "rwa rw genizi johnson epsilon",
    "squared_correlation": "first marginal zero_order",
    "squared_beta": "betasq",
    "product": "pratt hoffman",
    "drop_one": "loco last usefulness semipartial unique",
    "forest_drop_one": "loco",
    "forest_permutation": "mda permutation pfi",
    "forest_conditional": "permimp conditional",
    "forest_shapley": "spvim",
    "features_per_split": "mtry max_features",
    "trees": "ntree num_trees n_estimators",
    "min_leaf": "nodesize min_bucket minbucket min_samples_leaf",
    "bootstrap": "boot nboot n_boot n_resamples",
    "controls": "always",
    "methods": "type",
    "seed": "random_state",
    "workers": "n_jobs num_threads",
}


def own_names(word: str) -> list[str]:
    """Whatever its case, and with a dot, dash or space for an underscore."""
    spelled = word.strip("-").lower().translate(str.maketrans(".- ", "___"))
    return [own for own, others in _CALLED.items() if spelled in others.split()]
