"""A public module lists its public names, and defines no other."""

import importlib
import pkgutil

import lochan
import pytest

MODULES = [
    found.name
    for found in pkgutil.walk_packages(lochan.__path__, "lochan.")
    if "._" not in found.name
]


@pytest.mark.parametrize("name", MODULES)
def test_a_module_lists_what_it_defines(name):
    module = importlib.import_module(name)
    defined = {
        key
        for key, value in vars(module).items()
        if getattr(value, "__module__", None) == name and not key.startswith("_")
    }
    assert defined <= set(module.__all__) <= set(vars(module))
