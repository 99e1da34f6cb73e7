"""Reading users' functions and classes: their text, and the values that they refer to."""

import ast
import dis
import functools
import inspect
import site
import sys
import sysconfig
import textwrap
import types
from collections.abc import Iterator
from typing import Any

from .describe import is_ours

_SPECIAL_METHODS = ("__init__", "__post_init__", "__call__")


@functools.cache
def _libraries() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()


def is_users(code: Any) -> bool:
    """Whether a function, class or module comes from no installed library."""
    if inspect.isfunction(code):
        return not is_ours(code) and not code.__code__.co_filename.startswith(_libraries())
    name = code.__name__ if inspect.ismodule(code) else code.__module__
    if name.partition(".")[0] in (*sys.stdlib_module_names, __name__.partition(".")[0]):
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name == "__main__" or not file.startswith(_libraries())


def members(kind: type) -> Iterator[tuple[str, Any]]:
    """The methods and attributes that a class itself defines."""
    for name, member in list(vars(kind).items()):
        if name in _SPECIAL_METHODS or not name.startswith(("__", "_abc_")):
            yield name, getattr(member, "__func__", getattr(member, "fget", member))


def closure(function: types.FunctionType) -> Iterator[tuple[str, Any, bool]]:
    """(name, value, whether the function assigns to it) for each variable that it closes over."""
    assigned = _operands(function.__code__, "STORE_DEREF")
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if cell != types.CellType():  # an empty cell has no contents
            yield name, cell.cell_contents, name in assigned


def globals_read(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    """The globals that a function reads; for a user's module, the members that it names."""
    named = {name for code in _nested(function.__code__) for name in code.co_names}
    read = _operands(function.__code__, "LOAD_GLOBAL", "LOAD_NAME")
    for name in sorted(read & function.__globals__.keys()):
        value = function.__globals__[name]
        if inspect.ismodule(value) and is_users(value):
            yield from ((f"{name}.{k}", vars(value)[k]) for k in sorted(named & vars(value).keys()))
        else:
            yield name, value


def source(function: types.FunctionType) -> str | None:
    """The source without comments or layout. A lambda has none apart from the line around it."""
    if function.__code__.co_name == "<lambda>":
        return None
    try:
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function.__code__))))
    except (OSError, SyntaxError):
        return None


def bytecode(function: types.FunctionType) -> str:
    """The instructions, names and constants, without the file's name or line numbers."""

    def constants(code: types.CodeType) -> list[Any]:
        plain = (value for value in code.co_consts if not inspect.iscode(value))
        return [sorted(map(ascii, x)) if isinstance(x, frozenset) else x for x in plain]

    return ascii([(c.co_code, c.co_names, constants(c)) for c in _nested(function.__code__)])


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from _nested(constant)


def _operands(code: types.CodeType, *operations: str) -> set[str]:
    steps = (step for inner in _nested(code) for step in dis.get_instructions(inner))
    return {step.argval for step in steps if step.opname in operations}
