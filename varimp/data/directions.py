"""Whether the target rises or falls with each predictor."""

from varimp.data.dataset import Dataset
from varimp.data.diagnostics import dependent_sets

_NO_EFFECT = 1e-9


def directions(dataset: Dataset) -> list[str]:
    """The sign of each coefficient in the full model, and that of the predictor alone where it differs.

    A category of two levels gives the level with the higher target. Wider players have no direction.
    Where the target has two classes, the direction names the one that is taken as 1.
    """
    validities, coefficients = dataset.samples().validities[0], dataset.coefficients
    without_coefficient = {name for names in dependent_sets(dataset) for name in names}
    of_class = f" for {_positive_class(dataset)}" if dataset.classes else ""

    def word(column: int, effect: float) -> str:
        if abs(effect) < _NO_EFFECT:
            return "0"
        if levels := dataset.contrasts.get(dataset.column_names[column]):
            return f"+ {levels[int(effect > 0)]}"
        return "+" if effect > 0 else "-"

    def describe(column: int) -> str:
        together, alone = word(column, coefficients[column]), word(column, validities[column])
        if dataset.column_names[column] in without_coefficient:
            return f"{alone} alone{of_class}"
        return f"{together}{of_class}" + f" ({alone} alone)" * (alone != together)

    return [describe(player[0]) if len(player) == 1 else "" for player in dataset.players]


def _positive_class(dataset: Dataset) -> str:
    """A bare Yes could be taken for the predictor's own level, so it gets the target's name."""
    name = dataset.classes[-1]
    return f"{dataset.target[:20]}={name}" if len(name) <= len("True") else name
