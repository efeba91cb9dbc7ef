"""What output from a store must not replace."""

from varimp.report.guard import Inputs
from varimp.store.catalog import Catalog


def inputs_of(catalog: Catalog) -> Inputs:
    """A store knows its study's tables by their content, wherever they lie now."""
    design = catalog.design
    populations = (design.settings[key] for key in {keys.population for keys in design.conditions})
    data = (each.get("data") for each in populations)
    tables = {each["source"] for each in data if isinstance(each, dict) and list(each) == ["source"]}
    return Inputs(store=catalog.store.location, tables=tuple(map(str, tables)))
