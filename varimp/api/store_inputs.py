"""What output from a store must not replace."""

from varimp.report.guard import Inputs
from varimp.store.catalog import Catalog


def inputs_of(catalog: Catalog) -> Inputs:
    """A store knows its study's tables by their content, wherever they lie now."""
    tables = {file for facts in catalog.design.populations.values() for file in facts["files"]}
    return Inputs(store=catalog.store.location, tables=tuple(tables))
