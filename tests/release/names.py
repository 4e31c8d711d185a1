"""Checks the public modules against names.txt."""

import importlib
import inspect
import re
from operator import attrgetter

_LINE = re.compile(r"(?P<name>[\w.]+)(\((?P<parameters>.*)\))?(: (?P<members>.+))?")


def broken_promises(lines):
    for module, promises in _by_module(lines).items():
        listed = {promise["name"].partition(".")[0] for promise in promises}
        yield from (f"{module.__name__}.{name} is not in names.txt" for name in set(module.__all__) - listed)
        yield from (f"{module.__name__}.{name} is not in __all__" for name in listed - set(module.__all__))
        for promise in promises:
            try:
                _try_out(attrgetter(promise["name"])(module), promise)
            except (AttributeError, TypeError) as error:
                yield f"{module.__name__}.{promise['name']}: {error}"


def _by_module(lines):
    modules = {}
    for line in lines:
        if line.startswith("["):
            promises = modules[importlib.import_module(line.strip("[]"))] = []
        else:
            promises.append(_LINE.fullmatch(line))
    return modules


def _try_out(value, promise):
    for member in (promise["members"] or "").split():
        getattr(value, member)
    if promise["parameters"]:
        _bind(inspect.signature(value), promise["parameters"].split(", "))


def _bind(signature, parameters):
    """Raises TypeError unless the signature takes the shortest of the promised calls, and the longest."""
    names = [parameter.rstrip("=") for parameter in parameters]
    star = next((index for index, name in enumerate(names) if name.startswith("*")), len(names))
    positional = names[:star]
    bound = signature.bind_partial(*positional).arguments
    if list(bound) != positional:
        raise TypeError(f"its parameters begin with {', '.join(bound)}")
    signature.bind(**{name: None for name in parameters if name.isidentifier()})
    signature.bind(**{name: None for name in names if name.isidentifier()})
    if any(re.match(r"\*\w", name) for name in names):
        signature.bind_partial(*positional, "third", "fourth", "fifth")
    if names[-1].startswith("**"):
        signature.bind_partial(any_keyword=None)
