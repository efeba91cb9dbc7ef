"""Which predictors matter, and do the ways of measuring that agree?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0.dev0"

if TYPE_CHECKING:
    from varimp.analysis.accuracy import accuracy as accuracy
    from varimp.analysis.agreement import agreement as agreement
    from varimp.analysis.crossings import crossings as crossings
    from varimp.analysis.crossings import disputes as disputes
    from varimp.analysis.disagreement import drivers as drivers
    from varimp.analysis.disagreement import worst_cases as worst_cases
    from varimp.analysis.summary import summary as summary
    from varimp.api.explain import explain as explain
    from varimp.api.interplay import interplay as interplay
    from varimp.api.replay import replay as replay
    from varimp.api.report import write_report as write_report
    from varimp.api.results import open_results as open_results
    from varimp.api.run import run as run
    from varimp.core.errors import InputError as InputError
    from varimp.core.errors import RunError as RunError
    from varimp.methods.forest_public import forest_permutation as forest_permutation
    from varimp.methods.relative_weights import relative_weights as relative_weights
    from varimp.methods.shapley import shapley as shapley
    from varimp.report.interplay_files import write_interplay as write_interplay

# Each name is imported on first use, so that `import varimp` waits for neither numba nor Dask.
_HOMES = {
    "InputError": "core.errors",
    "RunError": "core.errors",
    "accuracy": "analysis.accuracy",
    "agreement": "analysis.agreement",
    "crossings": "analysis.crossings",
    "disputes": "analysis.crossings",
    "drivers": "analysis.disagreement",
    "explain": "api.explain",
    "forest_permutation": "methods.forest_public",
    "interplay": "api.interplay",
    "open_results": "api.results",
    "relative_weights": "methods.relative_weights",
    "replay": "api.replay",
    "run": "api.run",
    "shapley": "methods.shapley",
    "summary": "analysis.summary",
    "worst_cases": "analysis.disagreement",
    "write_interplay": "report.interplay_files",
    "write_report": "api.report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'varimp' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"varimp.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
