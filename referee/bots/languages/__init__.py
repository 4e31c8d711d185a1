"""The languages that a league builds. Each is the LANGUAGE of one module here, and is listed nowhere else."""

import pkgutil
from importlib import import_module

from referee.bots.languages.description import Language
from referee.bots.runtime.executables import INTERPRETERS

_MODULES = [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]

LANGUAGES: tuple[Language, ...] = tuple(each.LANGUAGE for each in _MODULES if hasattr(each, "LANGUAGE"))
COMPILERS = {title: tool for each in LANGUAGES for title, tool in each.compilers.items()}
REGISTRIES = {each.registry.key: each.registry for each in LANGUAGES if each.registry}
RECIPES = tuple(recipe for each in LANGUAGES for recipe in each.recipes)
# Of code that cannot run as it is. A Makefile may build some that has no description here.
SOURCE_SUFFIXES = tuple(
    sorted({".hs", ".zig"}.union(*(each.suffixes for each in LANGUAGES)) - {*INTERPRETERS})
)
