"""Lists how a function or a class may be called."""

import inspect


def parameters(name, value):
    has_own_signature = inspect.isclass(value) and type(value) is type and not issubclass(value, Exception)
    if not (inspect.isfunction(value) or inspect.ismethod(value) or has_own_signature):
        return
    listed = inspect.signature(value).parameters.values()
    needed = (one.name for one in listed if one.default is one.empty and one.kind is not one.VAR_POSITIONAL)
    yield f"{name} needs ({', '.join(needed)})"
    for position, one in enumerate(listed):
        yield f"{name} takes {one.name}" + ("" if one.kind is one.KEYWORD_ONLY else f" at {position}")
