"""Run-time type checks for the arguments of the Python API."""

import inspect
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from nmt.errors import UsageError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
# NumPy's scalars and arrays, and pandas's series, are accepted too.
_ACCEPTED_CLASSES: dict[object, type] = {int: Integral, float: Real, Sequence: Collection}


def check_argument_types(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make `function` raise `UsageError` for an argument that does not match its annotation.

    Only the outermost type is checked, and an annotation written as a string is skipped.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def call_checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        for name, argument in signature.bind(*args, **kwargs).arguments.items():
            parameter = signature.parameters[name]
            if parameter.annotation is not parameter.empty:
                for value in argument if parameter.kind is parameter.VAR_POSITIONAL else [argument]:
                    require_type(name, value, parameter.annotation)
        return function(*args, **kwargs)

    return call_checked


def require_type(name: str, value: object, annotation: Any) -> None:
    """Raise `UsageError` unless `value`, the argument `name`, has the type `annotation`."""
    classes = _get_classes(annotation)
    if not any(_is_instance(value, expected) for expected in classes):
        names = dict.fromkeys("None" if c is type(None) else c.__name__ for c in classes)
        raise UsageError(
            f"Argument '{name}' must be {' or '.join(names)}, not {type(value).__name__}."
        )


def _get_classes(annotation: Any) -> list[type]:
    origin = get_origin(annotation)
    if origin in (Union, UnionType):
        return [member for option in get_args(annotation) for member in _get_classes(option)]
    if origin is Literal:
        return [type(option) for option in get_args(annotation)]
    expected = origin or annotation
    return [expected if isinstance(expected, type) and expected is not Any else object]


def _is_instance(value: Any, expected: type) -> bool:
    if expected is bool:
        return getattr(value, "shape", ()) == () and value in (False, True)
    if isinstance(value, bool) and expected in (int, float):
        return False
    return isinstance(value, _ACCEPTED_CLASSES.get(expected, expected))
