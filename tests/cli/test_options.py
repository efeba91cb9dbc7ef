"""Flags, keywords and help come from the models of the options."""

import pytest

import varimp
from varimp.cli.main import command
from varimp.data.options import DataOptions
from varimp.methods.registry import METHODS


def flags_of(name):
    return {parameter.name for parameter in command.commands[name].params}


def test_every_option_of_every_method_has_a_flag():
    assert {name for method in METHODS.values() for name in method.options.model_fields} <= flags_of(
        "explain"
    )


@pytest.mark.parametrize("name", ["explain", "interplay"])
def test_every_data_option_is_a_flag_and_is_documented(name):
    assert set(DataOptions.model_fields) <= flags_of(name)
    for option, field in DataOptions.model_fields.items():
        assert f"{option}: {field.description}" in getattr(varimp, name).__doc__


@pytest.mark.parametrize("name", ["explain", "interplay"])
def test_a_misspelt_data_option_is_answered_with_the_right_one(name):
    with pytest.raises(varimp.InputError, match=r"no option 'hiden_rows'.*Did you mean 'hidden_rows'"):
        getattr(varimp, name)("table.csv", "y", hiden_rows="use")
