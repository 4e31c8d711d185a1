"""A Makefile, which may build any language."""

from referee.bots.languages.description import Language, Plan, Recipe, Tool

MAKE = Tool("make")
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_RECIPE = Recipe(
    lambda folder, workshop: Plan(("make",), (MAKE,)),
    MAKEFILES,
    "make",
    is_any_language=True,
    may_give_way=True,
)

LANGUAGE = Language(
    compilers={"Makefiles": MAKE},
    suffixes=(),
    recipes=(_RECIPE,),
    advice={r"missing separator": "In a Makefile, each command starts with a tab, and not with spaces."},
)
