import os
import sys
import tomllib
from importlib.metadata import packages_distributions, version

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.test_layout import PACKAGE, imports

PROJECT = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = [Requirement(line) for line in (*PROJECT["dependencies"], *EXTRAS["cluster"], *EXTRAS["s3"])]


def test_every_library_that_varimp_imports_is_declared():
    declared = {canonicalize_name(each.name) for each in FOR_USERS}
    providers = packages_distributions()
    modules = {name[0] for path in PACKAGE.rglob("*.py") for name in imports(path)}
    assert "numpy" in modules
    undeclared = [
        module
        for module in modules - sys.stdlib_module_names - {"varimp"}
        if not declared.intersection(map(canonicalize_name, providers.get(module, [module])))
    ]
    assert undeclared == []


def test_every_dependency_has_a_lowest_version():
    bounded = {each.name for each in FOR_USERS if any(bound.operator == ">=" for bound in each.specifier)}
    assert bounded == {each.name for each in FOR_USERS}


def test_numba_is_capped_and_the_tests_run_on_an_allowed_version():
    (allowed,) = (each.specifier for each in FOR_USERS if each.name == "numba" and not each.marker)
    assert version("numba") in allowed
    assert any(bound.operator == "<" for bound in allowed)


@pytest.mark.skipif("VARIMP_LOWEST" not in os.environ, reason="make lowest-test runs this")
def test_the_lowest_versions_that_are_allowed_are_those_that_are_tested():
    lowest = {
        each.name: bound.version for each in FOR_USERS for bound in each.specifier if bound.operator == ">="
    }
    assert {name: version(name) for name in lowest if Version(version(name)) != Version(lowest[name])} == {}
